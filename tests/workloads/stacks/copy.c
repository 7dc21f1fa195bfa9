// The time goes to a function of libc that sets up no frame.
#include <string.h>
#include "work.h"
static char from[1 << 18], to[1 << 18];
FRAME void parse(size_t size) { memcpy(to, from, size); STAY(); }
int main(void) {
    static volatile size_t size = sizeof from;
    for (start_clock(); running;) parse(size);
}
