// main calls a library whose source is missing, which calls back. All of it is inlined.
#define INLINED static inline __attribute__((always_inline))

static volatile long sink;

INLINED void callback(long step) {
    sink += step; // the callback's line
}

INLINED void library_entry(void);

int main(void) { library_entry(); }

#line 1 "/missing/library.h"
INLINED void library_inside(long step) { callback(step); }

INLINED void library_entry(void) {
    for (long step = 0; step < 200000000; step++) library_inside(step);
}
