// One huge frame and many small ones take turns at the same addresses.
#include "work.h"
FRAME void under_huge(volatile char *buffer) { buffer[0] = 1; BURN(3000000); }
FRAME void under_many(void) { BURN(3000000); }
FRAME void huge(void) {
    volatile char buffer[100 << 10];
    under_huge(buffer);
    STAY();
}
FRAME void descend(int depth) {
    volatile char pad[512];
    pad[0] = 0;
    if (depth > 1) descend(depth - 1); else under_many();
    pad[1] = pad[0];
}
int main(void) { for (start_clock(); running;) huge(), descend(300); }
