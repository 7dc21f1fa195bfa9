// starved [MILLISECONDS]: asks for naps of a millisecond among busy neighbours, and prints its own nanoseconds on the run queue.
#include "burn.h"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

FRAME void tick(void) { BURN(1); usleep(1000); STAY(); }
int main(int count, char **arguments) {
    for (int i = 0; i < 3; i++)
        if (!fork()) prctl(PR_SET_PDEATHSIG, SIGKILL), prctl(PR_SET_NAME, "neighbour"), BURN(600000);
    if (nice(10) < 0) return 1;
    long duration = count > 1 ? atol(arguments[1]) : 1500;
    for (long end = milliseconds(CLOCK_MONOTONIC) + duration; milliseconds(CLOCK_MONOTONIC) < end;) tick();
    long ran, queued;
    return fscanf(fopen("/proc/self/schedstat", "r"), "%ld %ld", &ran, &queued) != 2 || printf("%ld", queued) < 0;
}
