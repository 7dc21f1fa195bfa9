#include <stdlib.h>
#include <unistd.h>

volatile int sink;

int exported(void) { return sink; }

static __attribute__((noinline)) int hidden(void) { return sink * 3; }

int __libc_fetch(void) { return hidden() + getpid() + getppid(); }
int fetch(void) __attribute__((weak, alias("__libc_fetch")));
int fetch64(void) __attribute__((weak, alias("__libc_fetch")));

int unsized(void);
__asm__(".text\n.globl unsized\nunsized:\nnop\nnop\nret\n");

int copy(void) __asm__("parse.isra.0.cold");
int copy(void) { return sink + 5; }
