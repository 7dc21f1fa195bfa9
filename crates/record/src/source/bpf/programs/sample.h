// Runs just before the kernel writes a sample, and adds to it what a dump cannot hold.
#pragma once
#include "../../../../../runtimes/src/registry.h"
#include "stack.h"

const char licence_terms[] SECTION("license") = "Dual MIT/GPL";

// Copying runs with interrupts off, so it gets at most a third of a CPU, over about a tenth of a second. Past one
// such debt only the top of the stack is copied, and past two nothing.
enum { SLICES = 3, DEBT = 100 * 1000 * 1000, SPARING_COPY = 16 << 10 };
// A full ring would lose the deep samples and keep the shallow ones. Without their copies, all fit.
enum { PAUSE = 10 * 1000 * 1000 };
enum { DROP_SAMPLE, KEEP_SAMPLE };

struct pace {
    // When the time that copies took will have been paid for.
    u64 paid_at;
    u64 paused_until;
};

MAP(paces, MAP_PERCPU_ARRAY, u32, struct pace, 1);

// The loader gives these an entry for each CPU.
MAP(tick_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);
MAP(switch_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);

static inline long read_user(const struct copy *copy, void *to, u32 size, u64 from) {
    return bpf_probe_read_user(to, size, from);
}

static inline long post(const struct copy *copy, u64 size) {
    void *rings = copy->outbox->is_at_switch ? (void *)&switch_rings : (void *)&tick_rings;
    return bpf_perf_event_output(copy->context, rings, CURRENT_CPU, &copy->outbox->message, size);
}

static inline __attribute__((always_inline)) int on_sample(void *context, int runtime) {
    struct task_struct *task = current_task();
    struct copy copy = {context, of_this_cpu(&outboxes)};
    struct pace *pace = of_this_cpu(&paces);
    if (!READ(task->mm) || !copy.outbox || !pace) {
        return KEEP_SAMPLE;
    }
    u64 start = bpf_ktime_get_ns(), sp = READ(registers_of(task)->sp);
    begin_copy(copy.outbox);
    u64 debt = pace->paid_at > start ? pace->paid_at - start : 0;
    if (debt > DEBT || start < pace->paused_until) {
        put_mark(&copy, SPARED);
    }
    if (debt <= DEBT + DEBT && start >= pace->paused_until) {
        copy_runtime_frames(&copy, task, sp, runtime);
        copy_stack(&copy, task, sp, debt > DEBT ? min(size_limit, SPARING_COPY) : size_limit);
        pace->paid_at = start + debt + SLICES * (bpf_ktime_get_ns() - start);
    }
    send(&copy);
    if (copy.outbox->ring_is_full) {
        pace->paused_until = start + PAUSE;
        return DROP_SAMPLE;
    }
    return KEEP_SAMPLE;
}

// A probe's program can be preempted by another, which then does without a copy.
MAP(copying, MAP_PERCPU_ARRAY, u32, u64, 1);

static inline __attribute__((always_inline)) int on_probe_hit(void *context, int runtime) {
    volatile u64 *entered = of_this_cpu(&copying);
    if (!entered) {
        return KEEP_SAMPLE;
    }
    // Before Linux 5.12, the only atomic instruction is an addition that gives no result.
    __sync_fetch_and_add(entered, 1);
    int verdict = *entered == 1 ? on_sample(context, runtime) : KEEP_SAMPLE;
    __sync_fetch_and_add(entered, -1);
    return verdict;
}
