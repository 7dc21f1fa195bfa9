// leak ROUNDS [FILE]: once FILE exists, each round allocates through each way that there is. The functions named
// keep_* leak the bytes that they are given; those named churn_* free all.
#include "burn.h"
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <thread>
#include <unistd.h>

static thread_local void *volatile last;
static char *map(size_t size, int protection) { return (char *)mmap(0, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

FRAME void keep_malloc(size_t size) { last = malloc(size); }
FRAME void keep_calloc(size_t size) { last = calloc(size / 8, 8); }
FRAME void keep_realloc(size_t size) { last = malloc(size / 2), last = realloc(last, size); }
FRAME void keep_aligned(size_t size) { last = aligned_alloc(64, size); }
FRAME void keep_posix(size_t size) { posix_memalign((void **)&last, 64, size), ({ STAY(); }); }
FRAME void keep_new(size_t size) { last = new char[size]; }
FRAME void keep_large(size_t size) { last = malloc(size); }
FRAME void keep_mmap(size_t size) { munmap((char *)memset(map(2 * size, PROT_READ | PROT_WRITE), 1, size) + size, size), map(size, PROT_NONE), ({ STAY(); }); }
FRAME void churn_malloc(size_t size) { last = malloc(size), free(last), ({ STAY(); }); }
FRAME void churn_new(size_t size) { last = new char[size], delete[] (char *)last, ({ STAY(); }); }
FRAME void churn_failure(size_t size) { last = malloc(size); }

int main(int argc, char **argv) {
    while (argc > 2 && access(argv[2], F_OK) != 0) usleep(10000);
    int rounds = atoi(argv[1]);
    std::thread other([=] {
        for (int round = 0; round < rounds; round++) keep_new(1200), churn_new(1200), usleep(50);
    });
    for (int round = 0; round < rounds; round++) {
        churn_malloc(20000), keep_malloc(2000), keep_calloc(400), keep_realloc(1600), keep_aligned(640), keep_posix(800);
        if (round % 500 == 0) keep_large(500000), keep_mmap(1 << 19), churn_failure(1UL << 60);
        usleep(50);
    }
    other.join();
}
