// Copies a page of its own code to anonymous memory at the same address, as servers do to get huge pages.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include "work.h"

#define MOVED __attribute__((section("moved"))) FRAME
enum { LARGEST_PAGE = 65536 };

MOVED __attribute__((aligned(LARGEST_PAGE))) void inner(void) { BURN(1000000); }
MOVED void middle(void) { inner(); STAY(); }
MOVED __attribute__((aligned(LARGEST_PAGE))) void left_behind(void) {}
FRAME void outer(void) { middle(); STAY(); }
int main(void) {
    static char copy[LARGEST_PAGE];
    void *text = inner;
    memcpy(copy, text, sizeof copy);
    mmap(text, sizeof copy, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(text, copy, sizeof copy);
    mprotect(text, sizeof copy, PROT_READ | PROT_EXEC);
    creat("ready", 0600);
    for (start_clock(); running;) outer();
}
