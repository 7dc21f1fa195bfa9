// Takes exactly 5,000 page faults in one function.
#include "burn.h"
#include <sys/mman.h>
#include <unistd.h>

FRAME void touch(volatile char *memory, long page) {
    for (long i = 0; i < 5000; i++) memory[i * page] = 1;
}

int main(void) {
    long page = sysconf(_SC_PAGESIZE);
    char *memory = mmap(0, 5000 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, 5000 * page, MADV_NOHUGEPAGE);
    touch(memory, page);
}
