// An allocator that reserves 1 GiB, and leaves by a tail call: to a function, or with -DBY_POINTER through a pointer.
#include "burn.h"
#include <string.h>
#include <sys/mman.h>

static char *top;
static void *volatile last;

static FRAME void reserve(void) { top = mmap(0, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
static FRAME void *bump(size_t size) { return (top += size) - size; }
#ifdef BY_POINTER
static void *(*volatile chosen)(size_t) = bump;
#define bump chosen
#endif
FRAME void *mi_malloc(size_t size) { return top ? 0 : (reserve(), 0), bump(size); }
FRAME void mi_free(void *block) { last = block; }
void plugin_work(void) { last = memset(mi_malloc(3000), 1, 3000); }
