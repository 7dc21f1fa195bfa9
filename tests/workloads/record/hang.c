// hang [SLEEPERS]: threads that are stuck, each in its own way. Creates the file "ready" once all are.
#define _GNU_SOURCE
#include "burn.h"
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, ledger = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t abandoned = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;

FRAME void take_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both);
    pthread_mutex_lock(second);
    STAY();
}
FRAME void *debit(void *unused) { take_both(&accounts, &ledger); return unused; }
FRAME void *credit(void *unused) { take_both(&ledger, &accounts); return unused; }
FRAME void *lock_abandoned(void *unused) { pthread_mutex_lock(&abandoned); return unused; }
FRAME void *sleeper(void *unused) { pause(); return unused; }

FRAME void *reader(void *unused) {
    int ends[2];
    char byte;
    return pipe(ends) || read(ends[0], &byte, 1) ? unused : 0;
}

FRAME void *listener(void *unused) {
    struct sockaddr_in here = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM, 0);
    return bind(server, (void *)&here, sizeof here) || listen(server, 1) || accept(server, 0, 0) ? unused : 0;
}

// Its futex looks just like a mutex that the main thread holds.
FRAME void *impostor(void *unused) {
    static int words[10] = {2};
    words[2] = getpid();
    syscall(SYS_futex, words, FUTEX_WAIT_PRIVATE, 2, 0);
    return unused;
}

static pthread_t start(void *(*work)(void *), const char *name) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    if (pthread_create(&thread, &small, work, 0)) abort();
    pthread_setname_np(thread, name);
    return thread;
}

int main(int argc, char **argv) {
    pthread_barrier_init(&both, 0, 2);
    pthread_join(start(lock_abandoned, "quitter"), 0);
    for (int count = argc > 1 ? atoi(argv[1]) : 0; count > 0; count--) start(sleeper, "sleeper");
    start(lock_abandoned, "orphan"), start(reader, "reader"), start(listener, "listener"), start(impostor, "impostor");
    pthread_t first = start(debit, "debit");
    start(credit, "credit");
    creat("ready", 0600);
    pthread_join(first, 0);
}
