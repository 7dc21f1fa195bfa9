// Reports when the target's threads are woken and by whom, and takes over their context switches from perf.
//
// A stack is most of the cost of a switch. So a thread that switches all the time is a switcher: as it leaves a CPU,
// only the top of its stack is put aside. When it returns, a long wait is reported like any other. Brief ones are added
// up, and each millisecond of them comes with the stack of the wait that completed it.
#include "descriptor.h"
#include "queue.h"
#include "report.h"
#include "targets.h"

const char licence_terms[] SECTION("license") = "Dual MIT/GPL";

enum { MICROSECOND = 1000, MILLISECOND = 1000 * 1000 };
enum { HASTY_GAP = 250 * MICROSECOND, HASTY_STREAK = 16, CALMING_WAIT = 100 * MILLISECOND };
enum { BRIEF_WAIT = 100 * MICROSECOND, BRIEF_SUM = MILLISECOND };
enum { PACES = 4096, PAGE = 4096, USER_STACK = 1 << 8, TASK_DEAD = 0x80 };

// Set by the loader.
const volatile u32 dump_size;

struct stash {
    u32 user_size, dump_size;
    u64 user_chain[LONGEST_CHAIN / sizeof(u64)];
    u8 dump[LARGEST_DUMP];
};

struct brief_waits {
    u64 count, waited, queued;
};

struct switcher {
    // The first four are also read by `scheduler.rs`. `left_at` is 0 while the thread runs.
    u64 left_at, woken_at;
    u32 pid, is_preempted;
    struct brief_waits blocked, preempted;
    struct file *awaited;
    struct stash stash;
};

// Threads that share a place only keep each other from becoming switchers.
struct pace {
    u32 tid, streak;
    u64 left_at;
};

struct draft {
    struct snapshot snapshot;
    u8 rest[2 * LONGEST_CHAIN + LARGEST_DUMP];
    struct switcher blank;
};

MAP(frequent_switchers, MAP_HASH, u32, struct switcher, 256);
MAP(paces, MAP_ARRAY, u32, struct pace, PACES);
MAP(drafts, MAP_PERCPU_ARRAY, u32, struct draft, 1);
// The loader gives these an entry for each CPU. A flood of snapshots must not cost the reports.
MAP(report_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);
MAP(snapshot_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);
MAP(waker_copier, MAP_PROG_ARRAY, u32, u32, 1);

static __attribute__((noinline)) int tell(void *context, struct task_struct *task, u32 subject, u64 time) {
    struct report report = report_of(task, subject, time);
    return bpf_perf_event_output(context, &report_rings, CURRENT_CPU, &report, sizeof report) == 0;
}

static __attribute__((noinline)) int tell_sum(void *context, struct task_struct *task, u32 subject, u64 time,
                                              struct brief_waits *sum) {
    struct report report = report_of(task, subject, time);
    report.count = sum->count;
    report.waited = sum->waited;
    report.queued = sum->queued;
    *sum = (struct brief_waits){0};
    return report.count == 0 || bpf_perf_event_output(context, &report_rings, CURRENT_CPU, &report, sizeof report) == 0;
}

// It goes just ahead of the report of the wait.
static __attribute__((noinline)) int tell_awaited(void *context, struct task_struct *task, struct file *file,
                                                  u64 time) {
    struct description *description = file ? of_this_cpu(&descriptions) : 0;
    if (!description) {
        return 0;
    }
    u64 size = describe(file, description);
    description->report = report_of(task, DESCRIPTOR, time - 1);
    description->report.count = size;
    size += __builtin_offsetof(struct description, bytes);
    PIN(size);
    return size <= sizeof *description &&
           bpf_perf_event_output(context, &report_rings, CURRENT_CPU, description, size) == 0;
}

static inline void tell_occupancy(void *context, struct task_struct *task, u32 tid, u64 now) {
    struct history *history = note_arrival(task, tid, now);
    if (history) {
        bpf_perf_event_output(context, &report_rings, CURRENT_CPU, history, __builtin_offsetof(struct history, count));
    }
}

// The kernel's own walk ends by faulting on whatever the last frame pointer holds, and that is half of the cost here.
static inline void follow_chain(void *context, const struct pt_regs *registers, struct stash *stash) {
    enum { LOWEST_ADDRESS = 64 << 10, ADDRESS_BITS = 47 };
    if (!HAS_FIELD(registers->bp)) {
        stash->user_size = chain_size(bpf_get_stack(context, stash->user_chain, LONGEST_CHAIN, USER_STACK));
        return;
    }
    u64 record[2] = {READ(registers->bp), READ(registers->ip)};
#pragma nounroll
    for (u64 depth = 0; depth < LONGEST_CHAIN / sizeof(u64); depth++) {
        u64 next = record[0];
        stash->user_chain[depth] = record[1];
        stash->user_size = (depth + 1) * sizeof(u64);
        if (next - LOWEST_ADDRESS >= 1ULL << ADDRESS_BITS || bpf_probe_read_user(record, sizeof record, next) != 0) {
            break;
        }
    }
}

// Of the current thread. The dump ends at the first page that is not in memory, as perf's does.
static __attribute__((noinline)) int put_aside(void *context, struct task_struct *task, struct stash *stash) {
    stash->user_size = stash->dump_size = 0;
    if (!has_user_space(task)) {
        return 0;
    }
    const struct pt_regs *registers = registers_of(task);
    follow_chain(context, registers, stash);
    u64 sp = READ(registers->sp), size = min(top_of_stack(task) - sp, dump_size);
    for (int pages = 0; pages <= LARGEST_DUMP / PAGE && size > 0; pages++) {
        PIN(size);
        if (size <= LARGEST_DUMP && bpf_probe_read_user(stash->dump, size, sp) == 0) {
            stash->dump_size = size;
            break;
        }
        u64 last_page = (sp + size - 1) & -(u64)PAGE;
        size = last_page > sp ? last_page - sp : 0;
    }
    return 0;
}

// Without a stash, the task is the current one. With one, it may have run since, and then its kernel stack is gone.
static __attribute__((noinline)) int portray(void *context, struct task_struct *task, struct draft *draft,
                                             struct stash *stash) {
    long filled = 0;
    if (stash && task != bpf_get_current_task()) {
        filled = bpf_get_task_stack(task, draft->rest, LONGEST_CHAIN, 0);
    } else if (!stash) {
        filled = bpf_get_stack(context, draft->rest, LONGEST_CHAIN, 0);
        stash = &draft->blank.stash;
        put_aside(context, task, stash);
    }
    u64 kernel = chain_size(filled), user = chain_size(stash->user_size), dump = stash->dump_size;
    PIN(dump);
    if (dump > LARGEST_DUMP) {
        return 0;
    }
    bpf_probe_read_kernel(draft->rest + kernel, user, stash->user_chain);
    bpf_probe_read_kernel(draft->rest + kernel + user, dump, stash->dump);
    take_registers(&draft->snapshot, task);
    draft->snapshot.kernel_size = kernel;
    draft->snapshot.user_size = user;
    draft->snapshot.dump_size = dump;
    draft->snapshot.dump_is_full = dump == dump_size;
    u64 size = sizeof draft->snapshot + kernel + user + dump;
    return bpf_perf_event_output(context, &snapshot_rings, CURRENT_CPU, draft, size) == 0;
}

// A stack goes just ahead of the report that it belongs to.
static __attribute__((noinline)) int portray_wait(void *context, struct task_struct *task, u64 time,
                                                  struct stash *stash) {
    struct draft *draft = of_this_cpu(&drafts);
    if (!draft) {
        return 0;
    }
    draft->snapshot.report = report_of(task, LEAVING, time - 1);
    return portray(context, task, draft, stash);
}

static inline void keep_pace(u32 tid, u32 pid, u64 now) {
    u32 place = tid % PACES;
    struct pace *pace = bpf_map_lookup_elem(&paces, &place);
    struct draft *draft = of_this_cpu(&drafts);
    if (!pace || !draft) {
        return;
    }
    *pace = (struct pace){tid, pace->tid == tid && now - pace->left_at < HASTY_GAP ? pace->streak + 1 : 0, now};
    if (pace->streak >= HASTY_STREAK) {
        pace->streak = 0;
        draft->blank.pid = pid;
        bpf_map_update_elem(&frequent_switchers, &tid, &draft->blank, 0);
    }
}

static inline void leave(void *context, struct task_struct *task, u32 tid, u32 is_preempted, u64 now) {
    struct switcher *switcher = bpf_map_lookup_elem(&frequent_switchers, &tid);
    struct file *awaited = is_preempted ? 0 : awaited_file(task);
    if (switcher) {
        switcher->awaited = awaited;
        switcher->woken_at = 0;
        switcher->is_preempted = is_preempted;
        switcher->left_at = now;
        put_aside(context, task, &switcher->stash);
    } else {
        portray_wait(context, task, now, 0);
        tell_awaited(context, task, awaited, now);
        tell(context, task, is_preempted ? PREEMPTED : BLOCKED, now);
        keep_pace(tid, visible_process_id(task), now);
    }
}

static inline void add_brief_wait(void *context, struct task_struct *task, struct switcher *switcher, u64 now) {
    struct brief_waits *sum = switcher->is_preempted ? &switcher->preempted : &switcher->blocked;
    sum->count++;
    sum->waited += now - switcher->left_at;
    sum->queued += switcher->woken_at && switcher->woken_at < now ? now - switcher->woken_at : 0;
    if (sum->waited >= BRIEF_SUM) {
        portray_wait(context, task, now, &switcher->stash);
        tell_awaited(context, task, switcher->awaited, now);
        tell_sum(context, task, switcher->is_preempted ? BRIEFLY_PREEMPTED : BRIEFLY_BLOCKED, now, sum);
    }
}

static __attribute__((noinline)) int arrive(void *context, struct task_struct *task, u32 tid, u64 now) {
    struct switcher *switcher = bpf_map_lookup_elem(&frequent_switchers, &tid);
    u64 left_at = switcher ? switcher->left_at : 0;
    if (!switcher || !left_at) {
        return tell(context, task, ARRIVED, now);
    }
    if (now - left_at < BRIEF_WAIT) {
        add_brief_wait(context, task, switcher, now);
    } else {
        portray_wait(context, task, left_at, &switcher->stash);
        tell_awaited(context, task, switcher->awaited, left_at);
        tell(context, task, switcher->is_preempted ? PREEMPTED : BLOCKED, left_at);
        if (switcher->woken_at) {
            tell(context, task, WOKEN, switcher->woken_at);
        }
        tell(context, task, ARRIVED, now);
    }
    switcher->left_at = 0;
    if (now - left_at >= CALMING_WAIT) {
        tell_sum(context, task, BRIEFLY_BLOCKED, now + 1, &switcher->blocked);
        tell_sum(context, task, BRIEFLY_PREEMPTED, now + 1, &switcher->preempted);
        bpf_map_delete_elem(&frequent_switchers, &tid);
    }
    return 0;
}

// A tracepoint's arguments.
struct arguments {
    u64 first;
    struct task_struct *second, *third;
};

static inline struct task_struct *first_task(const struct arguments *arguments) {
    return *(struct task_struct *const *)arguments;
}

SECTION("tp_btf/sched_switch") int on_switch(struct arguments *context) {
    struct task_struct *before = context->second, *after = context->third;
    u32 leaving = target_id(before), arriving = target_id(after), state = state_of(before);
    u32 is_preempted = (u8)context->first || state == TASK_RUNNING;
    u64 now = bpf_ktime_get_ns();
    note_turn(before, after, now);
    if (state & TASK_DEAD) {
        bpf_map_delete_elem(&frequent_switchers, &leaving);
    } else if (leaving) {
        u64 unreported_arrival = note_leaving(before, leaving, is_preempted, now);
        if (unreported_arrival) {
            arrive(context, before, leaving, unreported_arrival);
        }
        leave(context, before, leaving, is_preempted, now);
    }
    if (arriving) {
        tell_occupancy(context, after, arriving, now);
        arrive(context, after, arriving, now);
    }
    return 0;
}

// For when perf reports the switches, which it does just after this.
SECTION("tp_btf/sched_switch") int on_block(struct arguments *context) {
    struct task_struct *before = context->second, *after = context->third;
    u32 leaving = target_id(before), arriving = target_id(after);
    u64 now = bpf_ktime_get_ns();
    note_turn(before, after, now);
    if (leaving) {
        u32 is_preempted = (u8)context->first || state_of(before) == TASK_RUNNING;
        note_leaving(before, leaving, is_preempted, now);
        tell_awaited(context, before, is_preempted ? 0 : awaited_file(before), now);
    }
    if (arriving) {
        tell_occupancy(context, after, arriving, now);
    }
    return 0;
}

// The thread is on a run queue from now on.
static inline __attribute__((always_inline)) int on_queued(struct arguments *context) {
    struct task_struct *task = first_task(context);
    u32 tid = target_id(task);
    if (!tid) {
        return 0;
    }
    struct switcher *switcher = bpf_map_lookup_elem(&frequent_switchers, &tid);
    u64 now = bpf_ktime_get_ns();
    note_wake_up(tid, now);
    if (switcher && switcher->left_at) {
        switcher->woken_at = switcher->is_preempted ? 0 : now;
    } else {
        tell(context, task, WOKEN, now);
    }
    return 0;
}

SECTION("tp_btf/sched_wakeup") int on_wakeup(struct arguments *context) { return on_queued(context); }

SECTION("tp_btf/sched_wakeup_new") int on_birth(struct arguments *context) { return on_queued(context); }

// Unlike the two above, these run in the waker. The first has `waker.c` copy its whole stack ahead of its snapshot.
SECTION("raw_tp/sched_waking") int before_waking(struct arguments *context) {
    if (target_id(first_task(context))) {
        bpf_tail_call(context, &waker_copier, 0);
    }
    return 0;
}

SECTION("tp_btf/sched_waking") int on_waking(struct arguments *context) {
    struct task_struct *waiter = first_task(context), *waker = current_task();
    struct draft *draft = of_this_cpu(&drafts);
    u32 tid = target_id(waiter);
    if (tid && draft) {
        draft->snapshot.report = report_of(waker, WAKING, bpf_ktime_get_ns());
        draft->snapshot.waiter_pid = visible_process_id(waiter);
        draft->snapshot.waiter_tid = tid;
        portray(context, waker, draft, 0);
    }
    return 0;
}

SECTION("tp_btf/sched_process_fork") int on_fork(struct arguments *context) {
    pass_on(visible_id(first_task(context)), visible_id(context->second), 0);
    return 0;
}

// Exec gives any thread the id of the main one. The kernel tells its old id only as the first namespace knows it.
SECTION("tp_btf/sched_process_exec") int on_exec(u64 *context) {
    struct task_struct *task = first_task((struct arguments *)context);
    u32 tid = visible_id(task), old_tid = own_pid_namespace == FIRST_PID_NAMESPACE ? (u32)context[1] : tid;
    u32 was_target = target_id(task);
    pass_on(old_tid, tid, IS_SAMPLED);
    if (old_tid != tid) {
        bpf_map_delete_elem(&targets, &old_tid);
    }
    if (!was_target && target_id(task)) {
        tell(context, task, ARRIVED, bpf_ktime_get_ns());
    }
    return 0;
}

SECTION("tp_btf/sched_process_exit") int on_exit(struct arguments *context) {
    u32 tid = visible_id(first_task(context));
    bpf_map_delete_elem(&targets, &tid);
    bpf_map_delete_elem(&frequent_switchers, &tid);
    return 0;
}
