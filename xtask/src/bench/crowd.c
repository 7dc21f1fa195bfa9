// crowd THREADS TURNS NAP_MILLISECONDS: in each turn, every thread works for a moment and then sleeps.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int turns, nap;

static void *take_turns(void *unused) {
    for (int turn = 0; turn < turns; turn++) {
        for (volatile int step = 0; step < 200000; step++) {
        }
        usleep(1000 * nap);
    }
    return unused;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        return 2;
    }
    int count = atoi(argv[1]);
    turns = atoi(argv[2]);
    nap = atoi(argv[3]);
    pthread_t threads[count];
    for (int index = 0; index < count; index++) {
        if (pthread_create(&threads[index], NULL, take_turns, NULL) != 0) {
            return 1;
        }
    }
    for (int index = 0; index < count; index++) {
        pthread_join(threads[index], NULL);
    }
}
