// An over-aligned local beside an array of varying size: the CFI of such a frame has to read memory.
#include "work.h"
FRAME void inner(char *a, char *b) { BURN(1000000); __asm__ volatile("" ::"r"(a), "r"(b)); }
FRAME void middle(int size) {
    _Alignas(64) char aligned[64];
    char varying[size];
    inner(aligned, varying);
    STAY();
}
FRAME void outer(int size) { middle(size); STAY(); }
int main(int argc, char **argv) { for (start_clock(); running;) outer(argc * 24); }
