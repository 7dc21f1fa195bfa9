// A renamed thread, a forked child, and then an exec of ./spin.
#define _GNU_SOURCE
#include "burn.h"
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

FRAME void *in_thread(void *unused) {
    pthread_setname_np(pthread_self(), "renamed");
    BURN(100);
    return unused;
}
FRAME void in_child(void) { BURN(101); }

int main(void) {
    pthread_t thread;
    pthread_create(&thread, 0, in_thread, 0);
    pthread_join(thread, 0);
    if (fork() == 0) in_child(), _exit(0);
    wait(0);
    execl("./spin", "spin", "100", (char *)0);
}
