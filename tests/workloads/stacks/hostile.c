// hostile expression|standstill|rubbish: frames that would hold a trusting walker for ever. For x86-64.
#include <string.h>
#include "work.h"

#define SPIN "1: dec %rdi; jnz 1b;"
#define FUNCTION(name, body) \
    void name(long rounds, void *stack); \
    __asm__(".text; .type " #name ", @function;" #name ": .cfi_startproc;" body ".cfi_endproc; .size " #name ", . - " #name);

// The frame's address is an expression that jumps to itself.
FUNCTION(expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff;" SPIN "ret;")
// The frame is its own caller, and claims to be a signal frame, whose caller may lie anywhere.
FUNCTION(standstill, ".cfi_signal_frame; .cfi_def_cfa_offset 0; .cfi_same_value %rip;" SPIN "ret;")
// Both pointers lead into rubbish.
FUNCTION(rubbish, "push %rbp; mov %rsp, %rax; mov %rsi, %rsp; mov %rsi, %rbp;" SPIN "mov %rax, %rsp; pop %rbp; ret;")

int main(int argc, char **argv) {
    // Its upper half is frame records that point at themselves. Signals land in the lower half.
    static unsigned long stack[1 << 14];
    for (int i = 1 << 13; i < 1 << 14; i += 2) stack[i] = (unsigned long)&stack[i], stack[i + 1] = random();
    void (*frame)(long, void *) = *argv[1] == 'e' ? expression : *argv[1] == 's' ? standstill : rubbish;
    for (start_clock(); running;) frame(1000000, &stack[1 << 13]);
}
