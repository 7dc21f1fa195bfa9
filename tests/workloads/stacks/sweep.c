// sweep FIRST LAST: works at every depth from one to the other, so that a dump ends in each frame in turn.
#include "work.h"
FRAME void inner(void) { BURN(400000); }
FRAME void descend(long depth) {
    if (depth > 1) descend(depth - 1); else inner();
    STAY();
}
int main(int argc, char **argv) {
    volatile char pad[256];
    long first = atol(argv[1]), last = atol(argv[2]);
    pad[0] = 0;
    for (start_clock(); running;)
        for (long depth = first; depth != last; depth += first < last ? 1 : -1)
            for (int round = 0; round < 8; round++) descend(depth);
    return pad[0];
}
