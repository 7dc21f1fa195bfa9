// grow [hidden]: gains memory in each way that is not a plain malloc. Each by_* function keeps 4 MiB; with "hidden", 40 MiB
// more come by a bare system call, as many are shared, and a gibibyte is allocated and never touched. The main thread leaves at once.
#define _GNU_SOURCE
#include "burn.h"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { ROUNDS = 32, PIECE = (4 << 20) / ROUNDS, USABLE = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };
static void *volatile last;
static volatile size_t too_much = 1UL << 60;
static char *arena, *table;

static void *job(void *unused) { char room[PIECE - 8192]; for (last = memset(room, 1, sizeof room);;) pause(); }

FRAME void by_thread(void) { pthread_t thread; pthread_create(&thread, 0, job, 0); STAY(); }
FRAME void by_mprotect(void) { mprotect(arena, PIECE, USABLE), last = memset(arena, 1, PIECE), arena += PIECE; }
FRAME void by_sbrk(void) { last = memset(sbrk(PIECE), 1, PIECE); }
FRAME void by_mremap(size_t size) { table = mremap(table, size, size + PIECE, MREMAP_MAYMOVE), last = memset(table + size, 1, PIECE); }
FRAME void by_failed_realloc(void) { last = memset(malloc(PIECE), 1, PIECE), last = realloc(last, too_much); }
FRAME void only_reserve(void) { last = mmap(0, 1 << 26, USABLE, PRIVATE, -1, 0); }
FRAME void only_protect(void) { mprotect(table, 4096, PROT_READ), mprotect(table, 4096, USABLE); STAY(); }
FRAME void hide(void) { last = memset((void *)syscall(SYS_mmap, 0, 10 * PIECE, USABLE, PRIVATE, -1, 0), 1, 10 * PIECE); }

FRAME void share(int file) { ftruncate(file, 10 * PIECE), last = memset(mmap(0, 10 * PIECE, USABLE, MAP_SHARED, file, 0), 1, 10 * PIECE); }

static void *work(void *hides) {
    arena = mmap(0, 1 << 30, PROT_NONE, PRIVATE, -1, 0), table = mmap(0, 4096, USABLE, PRIVATE, -1, 0);
    for (int round = 0; round < ROUNDS; round++) {
        by_thread(), by_mprotect(), by_sbrk(), by_mremap(4096 + round * PIECE), by_failed_realloc();
        only_reserve(), only_protect();
        if (hides) hide();
    }
    if (hides) last = calloc(1, 1 << 30), sleep(1);
    for (int round = 0; hides && round < ROUNDS; round++) share(memfd_create("", 0));
    for (;;) pause();
}

int main(int argc, char **argv) {
    pthread_t thread;
    pthread_create(&thread, 0, work, argv[1]), pthread_exit(0);
}
