// Three threads wait on one futex from two functions, and four each on their own. It writes the shared one's address to
// `ready`. The main thread has the name of a worker of tokio's.
#define _GNU_SOURCE
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static int shared, own[4];

static void *reader(void *word) { return (void *)(syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, 0) + 1); }
static void *writer(void *word) { return (void *)(syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, 0) + 2); }

static void start(void *(*work)(void *), int *word, const char *name) {
    pthread_t thread;
    pthread_create(&thread, 0, work, word);
    pthread_setname_np(thread, name);
}

int main(void) {
    start(writer, &shared, "writer");
    for (int i = 0; i < 4; i++) start(reader, &own[i], "alone");
    for (int i = 0; i < 2; i++) start(reader, &shared, "reader");
    pthread_setname_np(pthread_self(), "tokio-rt-worker");
    FILE *ready = fopen("ready", "w");
    fprintf(ready, "%p", (void *)&shared);
    fclose(ready);
    pause();
}
