// generated [memfd]: calls `inner` through code that it writes, and prints the perf map's line for that code.
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "work.h"

#ifdef __x86_64__
// push rbp; mov rbp, rsp; call rdi; pop rbp; ret
static const char code[] = "\x55\x48\x89\xe5\xff\xd7\x5d\xc3";
#else
// stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret
static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#endif

FRAME void inner(void) { BURN(1000000); }
FRAME void outer(void (*generated)(void (*)(void))) { generated(inner); STAY(); }
int main(int argc, char **argv) {
    int file = argc > 1 ? memfd_create("code", 0) : -1;
    if (file >= 0 && ftruncate(file, 4096)) return 1;
    int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    char *page = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, flags, file, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, page + sizeof code);
    for (start_clock(); running;) outer((void (*)(void (*)(void)))page);
    printf("%lx %zx compiled\n", (unsigned long)page, sizeof code);
}
