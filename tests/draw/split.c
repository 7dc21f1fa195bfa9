// split PERCENT: spends that share of one second's CPU time in parse, and the rest in serve.
#include <stdlib.h>
#include <time.h>

static volatile unsigned sink;

// One loop for both, so that neither is faster for where it lies.
__attribute__((noinline)) void spin(void) {
    for (int i = 0; i < 20000; i++) sink++;
}

__attribute__((noinline)) void parse(void) {
    spin();
    sink += 1;
}

__attribute__((noinline)) void serve(void) {
    spin();
    sink += 2;
}

int main(int argc, char **argv) {
    int percent = argc > 1 ? atoi(argv[1]) : 0;
    while (clock() < CLOCKS_PER_SEC) {
        // At random, so that the pattern cannot fall into step with the sampler.
        for (int i = 0; i < 100; i++) (rand() % 100 < percent ? parse : serve)();
    }
}
