// What the scheduler's programs and the reader of sleepers say about a thread. `records/scheduler.rs` reads this
// format.
#pragma once
#include "kernel.h"

enum subject {
    ARRIVED,
    BLOCKED,
    PREEMPTED,
    WOKEN,
    BRIEFLY_BLOCKED,
    BRIEFLY_PREEMPTED,
    // These come as snapshots.
    LEAVING,
    WAKING,
    ASLEEP,
    RUNNABLE,
};

struct report {
    u32 subject, pid, tid;
    // Of brief waits: how many, their length, and the part of it after their wake-ups.
    u32 count;
    u64 time, waited, queued;
};

enum { LONGEST_CHAIN = 127 * sizeof(u64), LARGEST_DUMP = 8192, REGISTERS = 34 };
enum { KERNEL_THREAD = 0x200000, IO_WORKER = 0x10, TASK_RUNNING = 0, TASK_WAKING = 0x200 };

// Its two chains and its dump follow it.
struct snapshot {
    struct report report;
    u32 waiter_pid, waiter_tid;
    // Of a sleeper: how often it has left a CPU, and the word that the kernel clears when it exits.
    u64 switches, exit_word;
    u16 kernel_size, user_size, dump_size;
    u8 has_registers, dump_is_full;
    u64 registers[REGISTERS];
};

static inline struct report report_of(struct task_struct *task, u32 subject, u64 time) {
    u32 pid = own_pid_namespace == FIRST_PID_NAMESPACE ? READ(task->tgid) : visible_process_id(task);
    return (struct report){.subject = subject, .pid = pid, .tid = visible_id(task), .time = time};
}

static inline int has_user_space(struct task_struct *task) {
    return READ(task->mm) && !(READ(task->flags) & (KERNEL_THREAD | IO_WORKER));
}

static inline void take_registers(struct snapshot *snapshot, struct task_struct *task) {
    const struct pt_regs *registers = registers_of(task);
    u64 size = min(__builtin_preserve_type_info(*(struct pt_regs *)0, 1), sizeof snapshot->registers);
    snapshot->has_registers = has_user_space(task) && bpf_probe_read_kernel(snapshot->registers, size, registers) == 0;
}

// What a helper that fills a chain gave, as a size that the verifier accepts.
static inline u64 chain_size(long filled) {
    u64 size = filled;
    PIN(size);
    return size > LONGEST_CHAIN ? 0 : size;
}
