// What the workloads share. Each works for a given CPU time, however busy the machine is.
#pragma once
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif
// After a call, keeps the compiler from turning that call into a jump.
#define STAY() __asm__ volatile("" ::: "memory")
#define BURN(rounds) for (long i = 0; i < (rounds); i++) __asm__ volatile("" : "+r"(i))

#ifndef MILLISECONDS
#define MILLISECONDS 250
#endif

static volatile sig_atomic_t running = 1;

static void stop(int signal) { running = !signal; }

static inline void start_clock(void) {
    struct itimerval once = {{0, 0}, {MILLISECONDS / 1000, MILLISECONDS % 1000 * 1000}};
    signal(SIGPROF, stop);
    setitimer(ITIMER_PROF, &once, 0);
}
