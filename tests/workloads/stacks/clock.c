// The time goes to the vDSO, which has no file.
#include <time.h>
#include "work.h"
FRAME void poll_clock(void) {
    struct timespec now;
    for (int i = 0; i < 1000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}
int main(void) { for (start_clock(); running;) poll_clock(); }
