// Preloaded into prof, refuses as Linux 5.0 does: the lost count, build ids and records of generated kernel code.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
    const uint64_t *attributes = (const uint64_t *)a, LOST = 1 << 4, KSYMBOL = 1ULL << 29, BUILD_ID = 1ULL << 34;
    if (number == SYS_perf_event_open && attributes && (attributes[4] & LOST || attributes[5] & (KSYMBOL | BUILD_ID))) {
        creat("refused", 0600);
        errno = EINVAL;
        return -1;
    }
    return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
