// handoff [give|take]: `slow_source` ends three quarters of the consumer's waiting, and `quick_source` the rest.
// With an argument it is only one end, on stdout or stdin.
#define _GNU_SOURCE
#include "burn.h"
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static int ends[2] = {STDIN_FILENO, STDOUT_FILENO};
FRAME void hand_over(int microseconds) { usleep(microseconds); if (write(ends[1], "x", 1) < 0) abort(); }
FRAME void slow_source(void) { hand_over(60000); STAY(); }
FRAME void quick_source(void) { hand_over(20000); STAY(); }
FRAME int await_job(void) { char job; return read(ends[0], &job, 1) > 0; }
FRAME void *consumer(void *unused) { while (await_job()) continue; return unused; }
int main(int argc, char **argv) {
    pthread_t thread;
    if (argc > 1 && *argv[1] == 't') return consumer(0) != 0;
    if (argc == 1 && (pipe(ends) || pthread_create(&thread, 0, consumer, 0))) abort();
    for (int round = 0; round < 15; round++) slow_source(), quick_source();
}
