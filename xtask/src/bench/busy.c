// Does a fixed amount of work, 20 calls deep, and prints the seconds that it took. Usage: busy MILLIONS_OF_STEPS

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) static unsigned long descend(int depth, unsigned long value) {
    if (depth > 0) {
        sink = descend(depth - 1, value);
        return sink;
    }
    for (int step = 0; step < 1000; step++) {
        value = (value ^ value >> 29) * 0x9e3779b97f4a7c15 + 1;
    }
    return value;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    double start = now();
    for (long left = argc > 1 ? atof(argv[1]) * 1000 : 0; left > 0; left--) {
        descend(20, left);
    }
    printf("%f\n", now() - start);
}
