// deep DEPTH [thread]: two roots take turns above the same frames of PAD bytes, at the same addresses. Each leaf
// belongs to one root, so a guessed root shows as an impossible pair. Some work is shallow.
#include <pthread.h>
#include "work.h"
FRAME void left_leaf(void) { BURN(400000); }
FRAME void right_leaf(void) { BURN(400001); }
FRAME void shallow(void) { BURN(200000); }
#ifdef FRAMELESS_DESCENT
__attribute__((optimize("omit-frame-pointer")))
#endif
FRAME void descend(long depth, void (*leaf)(void)) {
    volatile char pad[PAD];
    pad[0] = 0;
    if (depth > 1) descend(depth - 1, leaf); else leaf();
    pad[PAD - 1] = pad[0];
}
FRAME void left_root(long depth) { descend(depth, left_leaf); STAY(); }
FRAME void right_root(long depth) { descend(depth, right_leaf); STAY(); }
FRAME void *run(void *depth) {
    for (start_clock(); running;) left_root((long)depth), right_root((long)depth), shallow();
    return 0;
}
int main(int argc, char **argv) {
    pthread_t thread;
    void *depth = (void *)atol(argv[1]);
    if (argc > 2) return pthread_create(&thread, 0, run, depth) || pthread_join(thread, 0);
    return run(depth) != 0;
}
