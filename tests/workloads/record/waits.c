// waits naps|brief|mutex|switches|forever|turns|unwatched|hasty: ways of not running.
#define _GNU_SOURCE
#include "burn.h"
#include <pthread.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

FRAME void spin(void) { burn_on(CLOCK_MONOTONIC, 100); }
FRAME void nap(void) { usleep(300000); STAY(); }
FRAME void forever(void) { pause(); STAY(); }

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
FRAME void *contend(void *unused) {
    pthread_setname_np(pthread_self(), "contender");
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}
FRAME void hold(void) {
    pthread_t thread;
    pthread_mutex_lock(&mutex);
    pthread_create(&thread, 0, contend, 0);
    BURN(500);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, 0);
}

FRAME void *work_briefly(void *unused) {
    BURN(3);
    return unused;
}
FRAME void brief(void) {
    pthread_t thread;
    for (int count = 0; count < 100; count++) pthread_create(&thread, 0, work_briefly, 0), pthread_join(thread, 0);
}

static int there[2], back[2];
FRAME void *echo(void *unused) {
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;) continue;
    return unused;
}
FRAME void ping(void) {
    pthread_t thread;
    char byte = 0;
    if (pipe(there) || pipe(back)) return;
    pthread_create(&thread, 0, echo, 0);
    pthread_setname_np(thread, "echo");
    for (long end = milliseconds(CLOCK_MONOTONIC) + 1000; milliseconds(CLOCK_MONOTONIC) < end;)
        if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) return;
}

// Works and naps, about a millisecond each.
FRAME void turns(void) {
    for (int i = 0; i < 600; i++) burn_on(CLOCK_MONOTONIC, 1), usleep(1000);
}

FRAME void *sleep_twice(void *unused) {
    pthread_setname_np(pthread_self(), "sleeper");
    usleep(100000);
    while (access("resumed", F_OK)) usleep(1500000);
    return unused;
}
// Stops its parent, and overflows the ring of switches while a thread sleeps.
FRAME void unwatched(void) {
    pthread_t thread;
    pthread_create(&thread, 0, sleep_twice, 0);
    usleep(50000);
    kill(getppid(), SIGSTOP);
    prctl(PR_SET_TIMERSLACK, 1);
    for (int i = 0; i < 100000; i++) usleep(10);
    creat("done", 0600);
    pthread_join(thread, 0);
}

// Switches all the time, on two stacks of one depth, and then waits for good on a third.
FRAME int exchange(void) {
    char byte = 0;
    return write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1;
}
FRAME void often(void) { for (int i = 0; i < 300; i++) exchange(); }
FRAME void seldom(void) { for (int i = 0; i < 100; i++) exchange(); }
FRAME void at_length(void) { usleep(5000); STAY(); }
FRAME void hasty(void) {
    pthread_t thread;
    if (pipe(there) || pipe(back)) return;
    pthread_create(&thread, 0, echo, 0);
    pthread_setname_np(thread, "echo");
    for (int round = 0; round < 100; round++) often(), at_length(), seldom();
    printf("%ld", milliseconds(CLOCK_THREAD_CPUTIME_ID));
    usleep(1200000);
    STAY();
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    if (!strcmp(argv[1], "naps")) {
        long spun = 0, start = milliseconds(CLOCK_MONOTONIC);
        for (int i = 0; i < 5; i++) {
            spun -= milliseconds(CLOCK_MONOTONIC), spin(), spun += milliseconds(CLOCK_MONOTONIC);
            nap();
        }
        printf("%ld %ld", spun, milliseconds(CLOCK_MONOTONIC) - start - spun);
    }
    if (!strcmp(argv[1], "turns")) turns();
    if (!strcmp(argv[1], "unwatched")) unwatched();
    if (!strcmp(argv[1], "hasty")) hasty();
    if (!strcmp(argv[1], "brief")) brief();
    if (!strcmp(argv[1], "mutex")) hold();
    if (!strcmp(argv[1], "switches")) ping();
    if (!strcmp(argv[1], "forever")) forever();
}
