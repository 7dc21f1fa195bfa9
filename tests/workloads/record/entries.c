// entries: uses the entry points that only jemalloc or only mimalloc has. Each keep_* function leaks 2,000,000 bytes.
#include "burn.h"
#include <stddef.h>
#include <string.h>

static void *volatile last;
#ifdef MIMALLOC
void *mi_heap_new(void), mi_heap_destroy(void *), *mi_heap_zalloc_aligned(void *, size_t, size_t);
void *mi_recalloc(void *, size_t, size_t), *mi_strdup(const char *), *mi_reallocf(void *, size_t), *mi_malloc(size_t);
static char text[2000];
static void *own;
FRAME void keep_in_own_heap(void) { last = mi_heap_zalloc_aligned(own = own ? own : mi_heap_new(), 2000, 64); }
FRAME void keep_resized(void) { last = mi_recalloc(mi_malloc(10), 250, 8); }
FRAME void keep_string(void) { last = mi_strdup(memset(text, 'a', sizeof text - 1)); }
FRAME void churn(void) {
    void *heap = mi_heap_new();
    last = mi_heap_zalloc_aligned(heap, 2000, 64), mi_heap_destroy(heap), last = mi_reallocf(mi_malloc(2000), 1UL << 60);
}
#define KEEP() keep_in_own_heap(), keep_resized(), keep_string()
#else
void *mallocx(size_t, int), *rallocx(void *, size_t, int), sdallocx(void *, size_t, int);
size_t xallocx(void *, size_t, size_t, int);
FRAME void keep_resized(void) { last = rallocx(mallocx(10, 0), 2000, 0); }
FRAME void keep_in_place(void) { xallocx(last = mallocx(1800, 0), 2000, 0, 0), xallocx(last, 9000, 0, 0); STAY(); }
FRAME void churn(void) { sdallocx(mallocx(2000, 0), 2000, 0); STAY(); }
#define KEEP() keep_resized(), keep_in_place()
#endif

int main(void) {
    for (int round = 0; round < 1000; round++) KEEP(), churn();
}
