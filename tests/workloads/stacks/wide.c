// One frame of KIB kibibytes, of which only the lowest page is touched; with an argument, on a thread.
#include <pthread.h>
#include "work.h"
FRAME void inner(volatile char *buffer) {
    buffer[0] = 1;
    BURN(1000000);
}
FRAME void wide(void) {
    volatile char buffer[KIB << 10];
    inner(buffer);
    STAY();
}
// The loader has used the top of the main thread's stack.
FRAME void padded(void) {
    volatile char pad[16 << 10];
    pad[0] = 0;
    wide();
    pad[1] = pad[0];
}
FRAME void *run(void *unused) {
    for (start_clock(); running;) padded();
    return unused;
}
int main(int argc, char **argv) {
    pthread_t thread;
    if (argc > 1) return pthread_create(&thread, 0, run, 0) || pthread_join(thread, 0);
    return run(0) != 0;
}
