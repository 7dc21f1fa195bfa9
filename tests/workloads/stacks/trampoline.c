// Calls its evaluator as `python -X perf` does: through generated code that only aligns the stack.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include "work.h"

// sub rsp, 8; call rdi; add rsp, 8; ret
static const char code[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";

// By its size, its name and this function, it passes for an old CPython.
void PyEval_EvalCode(void) { __asm__(".skip 1 << 20"); }

FRAME void inner(void) { BURN(1000000); }
FRAME void _PyEval_EvalFrameDefault(void) { inner(); STAY(); }
FRAME void outer(void (*trampoline)(void (*)(void))) { trampoline(_PyEval_EvalFrameDefault); STAY(); }
int main(void) {
    char *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(page, code, sizeof code);
    printf("%lx %zx py::work\n", (unsigned long)page, sizeof code);
    for (start_clock(); running;) outer((void (*)(void (*)(void)))page);
}
