// Calls a function of libc that takes hardly longer than its PLT stub. Needs -fno-builtin.
#include "work.h"
FRAME void call_out(void) {
    for (int i = 0; i < 1000; i++) __asm__ volatile("" ::"r"(abs(i)));
}
int main(void) { for (start_clock(); running;) call_out(); }
