// Like OpenSSL's SHA-2 for AVX2, this x86-64 function keeps its caller's stack pointer just below its own.
#include "work.h"
void moves_its_stack(long rounds);
__asm__(".text\n"
        ".type moves_its_stack, @function\n"
        "moves_its_stack: .cfi_startproc\n"
        "    mov %rsp, %rax; .cfi_def_cfa_register %rax\n"
        "    sub $256, %rsp\n"
        "    and $-64, %rsp\n"
        // DW_CFA_def_cfa_expression: the word at rsp - 8, plus 8.
        "    mov %rax, -8(%rsp); .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n"
        "1:  dec %rdi\n"
        "    jnz 1b\n"
        "    mov %rax, %rsp; .cfi_def_cfa %rsp, 8\n"
        "    ret; .cfi_endproc\n"
        ".size moves_its_stack, . - moves_its_stack");
int main(void) { for (start_clock(); running;) moves_its_stack(1000000); }
