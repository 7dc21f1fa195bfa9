// Runs just before the kernel writes a sample, and adds to it what a dump cannot hold.
#include "stack.h"

const char licence_terms[] SECTION("license") = "Dual MIT/GPL";

// Copying runs with interrupts off, so it gets at most a fifth of a CPU, over about a tenth of a second.
enum { SLICES = 5, LONGEST_DEBT = 100 * 1000 * 1000 };
// A full ring would lose the deep samples and keep the shallow ones. Without their copies, all fit.
enum { PAUSE = 25 * 1000 * 1000 };
enum { DROP_SAMPLE, KEEP_SAMPLE };

// When the time that copies took will have been paid for.
MAP(debts, MAP_PERCPU_ARRAY, u32, u64, 1);

static inline __attribute__((always_inline)) int on_sample(void *context, u32 is_at_switch) {
    struct task_struct *task = bpf_get_current_task_btf();
    struct copy copy = {context, of_this_cpu(&outboxes)};
    u64 *paid_at = of_this_cpu(&debts);
    if (!task->mm || !copy.outbox || !paid_at) {
        return KEEP_SAMPLE;
    }
    u64 start = bpf_ktime_get_ns(), sp = bpf_task_pt_regs(task)->sp;
    begin_copy(copy.outbox, is_at_switch);
    if (*paid_at > start + LONGEST_DEBT) {
        put_mark(&copy, SPARED);
        send(&copy);
    } else {
        copy_stack(&copy, task, sp);
        send(&copy);
        *paid_at = (*paid_at > start ? *paid_at : start) + SLICES * (bpf_ktime_get_ns() - start);
    }
    if (copy.outbox->ring_is_full) {
        *paid_at = start + LONGEST_DEBT + PAUSE;
        return DROP_SAMPLE;
    }
    return KEEP_SAMPLE;
}

SECTION("perf_event/tick") int on_tick(void *context) { return on_sample(context, 0); }

SECTION("perf_event/switch") int on_switch(void *context) { return on_sample(context, 1); }
