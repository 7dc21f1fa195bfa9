// Preloaded into prof, notes what it asks of the kernel. A request for build ids harms other recorders on Linux 6.1.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    const uint64_t *attributes = (const uint64_t *)a, MMAP2 = 1 << 23, BUILD_ID = 1ULL << 34;
    if (number == SYS_perf_event_open && attributes) {
        if (attributes[5] & MMAP2) creat("asked-for-mappings", 0600);
        if (attributes[5] & BUILD_ID) creat("asked-for-build-ids", 0600);
    }
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
