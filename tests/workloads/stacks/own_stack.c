// The work is done on a stack that the program made, and entered as coroutine libraries do. x86-64 only.
// CLEARING: a stub clears the frame pointer. PLANTED: the return address and the frame pointer are zeros.
// LINKED: the unwind tables lead back to the thread's own stack, as those of rustc's growing stacks do.
#include <pthread.h>
#include "work.h"
FRAME void inner(void) { BURN(1000000); }
FRAME void body(void) {
    for (start_clock(); running;) inner();
    exit(0);
}
#ifdef DESCRIBED
#define CFI(directive) directive "\n"
#else
#define CFI(directive)
#endif
__asm__(".text\n.globl enter\n.type enter,@function\nenter:\n"
#if defined(CLEARING)
        "mov %rdi,%rsp\njmp stub\n.size enter,.-enter\n.type stub,@function\nstub:\n" CFI(".cfi_startproc")
        "xor %ebp,%ebp\ncall *%rsi\nud2\n" CFI(".cfi_endproc") ".size stub,.-stub\n"
#elif defined(PLANTED)
        "mov %rdi,%rsp\npush $0\nxor %ebp,%ebp\njmp *%rsi\n.size enter,.-enter\n"
#else
        ".cfi_startproc\npush %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset rbp,-16\nmov %rsp,%rbp\n"
        ".cfi_def_cfa_register rbp\nmov %rdi,%rsp\ncall *%rsi\nud2\n.cfi_endproc\n.size enter,.-enter\n"
#endif
);
void enter(void *top, void (*function)(void));
FRAME void *run(void *stack) {
    enter((char *)stack + (1 << 18) - 64, body);
    STAY();
    return 0;
}
int main(int argc, char **argv) {
    pthread_t thread;
    // Mapped first, it lies above the thread's own stack.
    void *stack = calloc(1, 1 << 18);
    if (argc > 1) return pthread_create(&thread, 0, run, stack) || pthread_join(thread, 0);
    return run(stack) != 0;
}
