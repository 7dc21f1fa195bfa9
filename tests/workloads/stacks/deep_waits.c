// Sleeps and touches fresh pages, under 200 frames that no dump holds.
#include <sys/mman.h>
#include <unistd.h>
#include "work.h"
FRAME void nap(void) { usleep(2000); STAY(); }
FRAME void touch(volatile char *page) { *page = 1; }
FRAME void descend(int depth) {
    volatile char pad[512];
    pad[0] = 0;
    if (depth > 1) descend(depth - 1);
    else for (int i = 0; i < 30; i++) nap(), touch(mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pad[1] = pad[0];
}
int main(void) { descend(200); STAY(); }
