// Work that lasts for a given CPU time, however busy the machine is.
#pragma once
#include <time.h>

#define FRAME __attribute__((noinline))
// After a call, keeps the compiler from turning that call into a jump.
#define STAY() __asm__ volatile("" ::: "memory")

static inline long milliseconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static inline __attribute__((always_inline)) void burn_on(clockid_t clock, long duration) {
    for (long end = milliseconds(clock) + duration; milliseconds(clock) < end;)
        for (long i = 0; i < 200000; i++) __asm__ volatile("" : "+r"(i));
}

#define BURN(duration) burn_on(CLOCK_THREAD_CPUTIME_ID, duration)
