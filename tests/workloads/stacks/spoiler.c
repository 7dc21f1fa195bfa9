// spoiler PAD: a library calls back from a function that has other uses for the frame pointer's register. That
// function's caller, in the library too, keeps a frame pointer and PAD bytes.
#include <alloca.h>
#include "work.h"
#ifdef LIBRARY
#ifdef __x86_64__
#define SPOIL() __asm__ volatile("xor %%ebp, %%ebp" ::: "rbp")
#else
#define SPOIL() __asm__ volatile("mov x29, xzr" ::: "x29")
#endif
__attribute__((optimize("omit-frame-pointer"))) static FRAME void spoil(void (*callback)(void)) {
    SPOIL();
    callback();
    STAY();
}
void enter(long pad, void (*callback)(void)) {
    volatile char *bytes = alloca(pad);
    bytes[0] = 0;
    spoil(callback);
    bytes[1] = bytes[0];
}
#else
void enter(long pad, void (*callback)(void));
FRAME void callback(void) { BURN(400000); }
FRAME void large_frame(long pad) {
    volatile char bytes[4096];
    bytes[0] = 0;
    enter(pad, callback);
    bytes[1] = bytes[0];
}
int main(int argc, char **argv) { for (start_clock(); running;) large_frame(atol(argv[1])); }
#endif
