// The work is done on a stack that makecontext set up.
#include <ucontext.h>
#include "work.h"
FRAME void inner(void) { BURN(1000000); }
FRAME void coroutine(void) { for (start_clock(); running;) inner(); }
int main(void) {
    static ucontext_t home, away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    return swapcontext(&home, &away);
}
