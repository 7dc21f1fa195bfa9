// requests COUNT: eight threads handle requests that run for a millisecond and wait twice. One in a hundred is slow.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, optimize("no-optimize-sibling-calls")))
enum { THREADS = 8 };

static long cpu_microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

FRAME void parse(void) {
    for (long end = cpu_microseconds() + 1000; cpu_microseconds() < end;)
        for (volatile int step = 0; step < 10000; step++) {}
}
FRAME void fetch(unsigned *seed) { usleep(1000 + rand_r(seed) % 4000); }
FRAME void retry(void) { usleep(80000); }
FRAME void await_request(unsigned *seed) { usleep(500 + rand_r(seed) % 8000); }

FRAME void handle(unsigned *seed) {
    parse();
    fetch(seed);
    if (rand_r(seed) % 100 == 0) retry();
}

static void *serve(void *count) {
    unsigned seed = (unsigned)pthread_self();
    for (long done = 0; done < *(long *)count; done += THREADS) await_request(&seed), handle(&seed);
    return 0;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    long count = argc == 2 ? atol(argv[1]) : 0;
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, serve, &count);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
}
