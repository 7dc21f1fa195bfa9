// Three quarters of the time in one line, and a quarter in an inlined call.
#include "../stacks/work.h"

static inline __attribute__((always_inline)) void helper(void) {
    BURN(100000); // the inlined line
}

static FRAME void split(void) {
    BURN(300000); // the hot line
    helper();
}

static FRAME void other(void) { BURN(100000); }

static FRAME void recursive(int depth) {
    if (depth > 0) recursive(depth - 1);
    else other();
    STAY();
}

int main(void) {
    start_clock();
    while (running) {
        split();
        recursive(3);
    }
}
