// Watches the clock for two seconds, under 16 KiB of stack, and prints the share of that time which interrupts took.

#include <stdio.h>
#include <time.h>

// A shorter gap is the loop's own, and a longer one is another task's turn.
static const double SHORTEST = 1e-6, LONGEST = 200e-6, SECONDS = 2;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(void) {
    volatile char pad[16 << 10];
    for (unsigned at = 0; at < sizeof pad; at++) pad[at] = 1;
    double stalled = 0, watched = 0;
    for (double last = now(), next; watched < SECONDS; last = next) {
        double gap = (next = now()) - last;
        watched += gap < LONGEST ? gap : 0;
        stalled += gap > SHORTEST && gap < LONGEST ? gap : 0;
    }
    printf("%f\n", stalled / watched);
}
