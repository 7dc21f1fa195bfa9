// A comparator that libc calls.
#include "work.h"
FRAME int compare(const void *a, const void *b) { BURN(20000); return *(const int *)a - *(const int *)b; }
FRAME void sort(void) {
    int values[16];
    for (int i = 0; i < 16; i++) values[i] = i * 7 % 16;
    qsort(values, 16, sizeof *values, compare);
}
int main(void) { for (start_clock(); running;) sort(); }
