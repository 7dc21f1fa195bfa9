// crowd SLEEPERS: two busy threads and some that sleep for ever. Creates the file "ready" once all are there.
#define _GNU_SOURCE
#include "burn.h"
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

FRAME void *left(void *unused) { BURN(600000); return unused; }
FRAME void *right(void *unused) { BURN(600001); return unused; }
FRAME void *sleeper(void *unused) { pause(); return unused; }

static void start(void *(*work)(void *), const char *name) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (pthread_create(&thread, &small, work, 0)) abort();
    pthread_setname_np(thread, name);
}

int main(int argc, char **argv) {
    for (int left_to_start = argc > 1 ? atoi(argv[1]) : 0; left_to_start > 0; left_to_start--) start(sleeper, "sleeper");
    start(left, "left");
    start(right, "right");
    usleep(100000);
    creat("ready", 0600);
    pause();
}
