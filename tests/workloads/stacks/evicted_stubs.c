// Drops its PLT from memory before each call of `abs`, so that a page fault is sure to happen in that stub. Needs
// -fno-builtin and -fno-toplevel-reorder.
#include <sys/mman.h>
#include "work.h"

#ifdef __x86_64__
#define ON_NEW_PAGE __attribute__((aligned(4096)))
#else
#define ON_NEW_PAGE __attribute__((aligned(65536)))
#endif

extern char __ehdr_start[] __attribute__((visibility("hidden"))), etext[];
void next_page(void);

// Its own page stays, or the fault there would bring the PLT back. Linkers put the PLT either below or above it.
ON_NEW_PAGE FRAME void call_out(void) {
    char *own = (char *)call_out, *next = (char *)next_page;
    __asm__ volatile("" ::"r"(abs(madvise(__ehdr_start, own - __ehdr_start, MADV_DONTNEED))));
    __asm__ volatile("" ::"r"(abs(madvise(next, etext - next, MADV_DONTNEED))));
}
ON_NEW_PAGE void next_page(void) {}
int main(void) { for (int round = 0; round < 30; round++) call_out(); }
