// Reads the stacks of threads that are on no CPU, without waking them.
//
// A thread's copy goes through a ring, and its snapshot then through the iterator's file.
#define COPIES_MAY_BE_DROPPED 1
#include "../../../../../runtimes/src/registry.h"
#include "report.h"
#include "stack.h"

const char licence_terms[] SECTION("license") = "Dual MIT/GPL";

// Reading another task brings its pages in, so little is read where the end of a stack is not known.
enum { UNKNOWN_STACK = 64 << 10 };

struct bpf_iter_meta {
    void *seq;
} RELOCATED;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the kernel's name.
struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
} RELOCATED;

struct sleeper {
    struct snapshot snapshot;
    u8 kernel_chain[LONGEST_CHAIN];
};

MAP(wanted, MAP_HASH, u32, u32, 4096);
MAP(sleepers, MAP_PERCPU_ARRAY, u32, struct sleeper, 1);
struct {
    int (*type)[MAP_RING];
    int (*max_entries)[2 << 20];
} copies SECTION(".maps");

// The context of a copy is its task.
static inline long read_user(const struct copy *copy, void *to, u32 size, u64 from) {
    return bpf_copy_from_user_task(to, size, from, copy->context, 0);
}

static inline long post(const struct copy *copy, u64 size) {
    return bpf_ringbuf_output(&copies, &copy->outbox->message, size, 0);
}

// The field's size differs between versions.
static inline int is_on_cpu(struct task_struct *task) {
    u8 low_byte = 1;
    bpf_probe_read_kernel(&low_byte, sizeof low_byte, &task->on_cpu);
    return low_byte;
}

static inline void copy_sleeping_stack(const struct copy *copy, struct task_struct *task) {
    struct stack_copy stack = {copy, of_this_cpu(&cursors)};
    if (!stack.cursor) {
        return;
    }
    u64 sp = bpf_task_pt_regs(task)->sp, top = top_of_stack(task), size = UNKNOWN_STACK;
    u64 limit = size_limit + copy->outbox->hole_size;
    int is_in_handler = sp - task->sas_ss_sp < task->sas_ss_size;
    if (is_in_handler) {
        size = task->sas_ss_sp + task->sas_ss_size - sp;
    } else if (top - sp <= (task->group_leader == task ? MAIN_STACK_ROOM : limit)) {
        size = top - sp;
    }
    copy_range(&stack, STACK, sp, sp + min(size, limit));
    if (size > limit) {
        put_mark(copy, CUT_AT_LIMIT);
    } else if (is_in_handler) {
        copy_range(&stack, HOME_STACK, top - UNKNOWN_STACK, top);
    }
}

// Gives nothing for a thread that is not wanted, or is on a CPU.
static inline __attribute__((always_inline)) struct sleeper *describe_sleeper(struct task_struct *task) {
    struct sleeper *sleeper = of_this_cpu(&sleepers);
    if (!task || !sleeper) {
        return 0;
    }
    u32 tid = visible_id(task);
    struct snapshot *snapshot = &sleeper->snapshot;
    snapshot->switches = task->nvcsw + task->nivcsw;
    if (bpf_map_delete_elem(&wanted, &tid) != 0 || task->exit_state || is_on_cpu(task)) {
        return 0;
    }
    u32 state = state_of(task);
    snapshot->report =
        report_of(task, state == TASK_RUNNING || state == TASK_WAKING ? RUNNABLE : ASLEEP, bpf_ktime_get_ns());
    snapshot->exit_word = (u64)task->clear_child_tid;
    take_registers(snapshot, task);
    return sleeper;
}

// If the thread has not run meanwhile, all that was read is of one moment.
static inline __attribute__((always_inline)) void write_if_still(struct bpf_iter__task *context,
                                                                 struct task_struct *task, struct sleeper *sleeper) {
    if (!is_on_cpu(task) && task->nvcsw + task->nivcsw == sleeper->snapshot.switches) {
        bpf_seq_write(context->meta->seq, sleeper, sizeof *sleeper);
    }
}

static inline __attribute__((always_inline)) int read_with_stack(struct bpf_iter__task *context, int runtime) {
    struct task_struct *task = context->task;
    struct sleeper *sleeper = describe_sleeper(task);
    struct copy copy = {task, of_this_cpu(&outboxes)};
    if (!sleeper || !copy.outbox) {
        return CONTINUE;
    }
    sleeper->snapshot.kernel_size = chain_size(bpf_get_task_stack(task, sleeper->kernel_chain, LONGEST_CHAIN, 0));
    begin_copy(copy.outbox);
    if (sleeper->snapshot.has_registers) {
        copy_runtime_frames(&copy, task, bpf_task_pt_regs(task)->sp, runtime);
        copy_sleeping_stack(&copy, task);
    }
    send(&copy);
    if (!copy.outbox->ring_is_full) {
        write_if_still(context, task, sleeper);
    }
    return CONTINUE;
}

#define READER(runtime, ...)                                                                                           \
    SECTION("iter.s/task") int VARIANT(read_sleeper, runtime)(struct bpf_iter__task * context) {                       \
        return read_with_stack(context, runtime);                                                                      \
    }
EACH_VARIANT(READER)

// Before Linux 5.18, no program can read another task's memory. This one gives the registers that `/proc` lacks.
SECTION("iter/task") int read_registers(struct bpf_iter__task *context) {
    struct task_struct *task = context->task;
    struct sleeper *sleeper = describe_sleeper(task);
    if (sleeper) {
        write_if_still(context, task, sleeper);
    }
    return CONTINUE;
}
