// survive: allocates while it does what a changed return address would kill it for. Only keep() leaks: 3,000,000 bytes.
#include "burn.h"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <new>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

static void *volatile last, *alternate;
static volatile int ready, turns;
static ucontext_t interrupted, other;

static void *map(size_t size) { return mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }
static void turn(int) { munmap(map(4096), 4096), turns = turns + 1; }
static void switch_stacks(int) { swapcontext(&interrupted, &other); }
static void on_other_stack() { for (;;) turn(0), swapcontext(&other, &interrupted); }

static void *churn(void *) {
    stack_t stack = {alternate, 0, 1 << 16};
    sigaltstack(&stack, 0);
    for (ready = 1; turns < 200;) free(last = malloc(100));
    return 0;
}

// The handler's stack lies above the thread's own, since it is mapped first.
static void interrupt_with(void (*handler)(int), int flags) {
    struct sigaction action = {};
    action.sa_handler = handler, action.sa_flags = flags, ready = 0, turns = 0;
    pthread_t thread;
    sigaction(SIGUSR1, &action, 0), pthread_create(&thread, 0, churn, 0);
    for (; turns < 200; usleep(500)) if (ready) pthread_kill(thread, SIGUSR1);
    pthread_join(thread, 0);
}

// Container runtimes allow only the system calls that they know. 335 is that of x86-64's return probes.
static void forbid_return_probes() {
    sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)), BPF_JUMP(BPF_JMP | BPF_JEQ, 335, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    sock_fprog program = {4, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) abort();
}

FRAME void fail() { try { last = new char[1UL << 50], abort(); } catch (std::bad_alloc &) {} }
FRAME void keep() { last = new char[3000]; }

int main() {
    forbid_return_probes();
    alternate = map(1 << 16);
    getcontext(&other), sigfillset(&other.uc_sigmask), other.uc_stack = {map(1 << 16), 0, 1 << 16};
    makecontext(&other, on_other_stack, 0);
    interrupt_with(turn, SA_ONSTACK), interrupt_with(switch_stacks, 0);
    for (int round = 0; round < 1000; round++) round % 100 == 0 ? fail() : void(), keep();
    puts("finished");
}
