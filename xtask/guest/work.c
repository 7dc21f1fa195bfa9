// Keeps a CPU busy in the way that its first argument names, under main > outer > middle, for as many milliseconds
// as the second says, or else two seconds.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

static volatile long sink;
static _Alignas(4096) char buffer[1 << 20];

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

// It calls nothing, and so sets up no frame.
static OWN_FRAME void leaf(void) {
    for (int i = 0; i < 1000000; i++)
        sink++;
}

static OWN_FRAME void read_zeros(void) {
    static int file;
    file = file ?: open("/dev/zero", O_RDONLY);
    require(read(file, buffer, sizeof buffer) > 0, "/dev/zero");
}

static OWN_FRAME void read_ramdisk(void) {
    static int file;
    file = file ?: open("/dev/ram0", O_RDONLY | O_DIRECT);
    require(pread(file, buffer, sizeof buffer, 0) > 0, "/dev/ram0");
}

static OWN_FRAME void read_clock(void) {
    struct timespec now;
    for (int i = 0; i < 10000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

static OWN_FRAME void nap(void) {
    leaf();
    sink = usleep(10000);
}

static OWN_FRAME void sleep_on(void) { sink = sleep(600); }

static OWN_FRAME void breed(void) {
    if (fork() == 0)
        _exit(0);
    sink = wait(NULL);
}

static OWN_FRAME void leak(void) {
    leaf();
    sink = (long)malloc(4096);
}

static OWN_FRAME void handler(int signal) {
    for (int i = 0; i < 10; i++)
        leaf();
    sink = signal;
}

static OWN_FRAME void interrupt(void) {
    signal(SIGUSR1, handler);
    sink = raise(SIGUSR1);
}

static OWN_FRAME void run_filter(void) {
    enum { LENGTH = 2000 };
    static int program;
    if (!program) {
        static struct bpf_insn code[LENGTH] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}};
        for (int i = 1; i < LENGTH - 1; i++)
            code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3};
        code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;
        static union bpf_attr load = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .insn_cnt = LENGTH, .prog_name = "busy"};
        load.insns = (unsigned long)code;
        load.license = (unsigned long)"MIT";
        program = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
    }
    static union bpf_attr test = {.test = {.data_size_in = 64, .repeat = 10000}};
    test.test.prog_fd = program;
    test.test.data_in = (unsigned long)buffer;
    require(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof test) == 0, "bpf");
}

static OWN_FRAME void descend(int depth) {
    volatile char pad[1024];
    pad[0] = 0;
    if (depth > 0)
        descend(depth - 1);
    else
        leaf();
    pad[1] = pad[0];
}

static OWN_FRAME void go_deep(void) {
    descend(100);
    sink++;
}

static OWN_FRAME void middle(void (*work)(void)) {
    work();
    sink++;
}

static OWN_FRAME void outer(void (*work)(void), long milliseconds) {
    struct timespec used;
    do {
        middle(work);
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < milliseconds);
}

static OWN_FRAME void *on_thread(void *unused) {
    outer(go_deep, 2000);
    sink++;
    return unused;
}

static OWN_FRAME void hand_over(void) {
    pthread_t thread;
    exit(pthread_create(&thread, NULL, on_thread, NULL) || pthread_join(thread, NULL));
}

// One CPU after another, since the host may have fewer than the guest.
static OWN_FRAME void visit_cpus(void) {
    for (int cpu = 0, visited = 0; cpu < 64; cpu++) {
        cpu_set_t only;
        CPU_ZERO(&only);
        CPU_SET(cpu, &only);
        if (sched_setaffinity(0, sizeof only, &only) == 0)
            outer(leaf, 400 * ++visited);
    }
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*work)(void);
    } ways[] = {{"leaf", leaf},        {"zeros", read_zeros}, {"ramdisk", read_ramdisk}, {"clock", read_clock},
                {"signal", interrupt}, {"bpf", run_filter},   {"cpus", visit_cpus},      {"nap", nap},
                {"deep", go_deep},     {"thread", hand_over}, {"asleep", sleep_on},
                {"breed", breed},      {"leak", leak}};
    for (size_t i = 0; argc >= 2 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            outer(ways[i].work, argc > 2 ? atol(argv[2]) : 2000);
            return 0;
        }
    }
    return 2;
}
