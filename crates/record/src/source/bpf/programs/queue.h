// Follows the targets that are off their CPUs, and tells who had a CPU while one of them waited for it.
// `records/occupancy.rs` reads this format.
#pragma once
#include "descriptor.h"

// A further `enum subject`.
enum { OCCUPANCY = DESCRIPTOR + 1 };
// A turn on a CPU is noted if it lasts into the next grain of time, and stands for all time since the last one noted.
// That samples short turns fairly, and a history covers at least 8 ms.
enum { TURNS = 32, GRAIN_BITS = 18, ABSENCES = 4096, LONG_QUEUEING = 1000 * 1000 };
enum occupant { UNKNOWN_OCCUPANT, IDLE, OUTSIDER, PROCESS };

struct turn {
    u64 until;
    u32 occupant, pid;
    char name[16];
};

struct history {
    struct report report;
    struct turn turns[TURNS];
    // These are not sent.
    u64 count, last_switch, current_task;
};

// Threads that share a place only make each other's absences unknown.
struct absence {
    // It is 0 while the thread runs.
    u64 tid;
    u64 left_at, queued_at, runtime;
};

MAP(histories, MAP_PERCPU_ARRAY, u32, struct history, 1);
MAP(absences, MAP_ARRAY, u32, struct absence, ABSENCES);

struct sched_entity {
    u64 sum_exec_runtime;
} RELOCATED;

// NOLINTNEXTLINE(bugprone-reserved-identifier): the loader ignores what follows three underscores.
struct task_struct___queued {
    struct sched_entity se;
    char comm[16];
} RELOCATED;

static inline u64 runtime_of(struct task_struct *task) {
    return ((struct task_struct___queued *)task)->se.sum_exec_runtime;
}

static inline struct absence *place_of(u32 tid) {
    u32 place = tid % ABSENCES;
    return bpf_map_lookup_elem(&absences, &place);
}

static __attribute__((noinline)) int note_turn(struct task_struct *before, struct task_struct *after, u64 now) {
    struct history *history = of_this_cpu(&histories);
    if (!history) {
        return 0;
    }
    if (now >> GRAIN_BITS != history->last_switch >> GRAIN_BITS) {
        struct turn *turn = &history->turns[history->count++ % TURNS];
        *turn = (struct turn){.until = now, .pid = visible_process_id(before)};
        turn->occupant = turn->pid ? PROCESS : READ(before->pid) ? OUTSIDER : IDLE;
        if (history->current_task != (u64)before) {
            turn->occupant = UNKNOWN_OCCUPANT;
        } else if (turn->pid) {
            const struct task_struct___queued *leader = (const void *)READ(before->group_leader);
            bpf_probe_read_kernel_str(turn->name, sizeof turn->name, leader->comm);
        }
    }
    history->last_switch = now;
    history->current_task = (u64)after;
    return 0;
}

// Some kernels leave out a switch now and then. If that was the thread's arrival, this gives its time, and else 0.
static inline u64 note_leaving(struct task_struct *task, u32 tid, u32 is_preempted, u64 now) {
    struct absence *absence = place_of(tid);
    if (!absence) {
        return 0;
    }
    u64 runtime = runtime_of(task), arrived_at = 0;
    if (absence->tid == tid && absence->left_at) {
        u64 earliest = absence->queued_at ? absence->queued_at : absence->left_at;
        arrived_at = now - min(runtime - absence->runtime + 2, now - earliest - 1);
    }
    *absence = (struct absence){tid, now, is_preempted ? now : 0, runtime};
    return arrived_at;
}

static inline void note_wake_up(u32 tid, u64 now) {
    struct absence *absence = place_of(tid);
    if (absence && absence->tid != tid) {
        *absence = (struct absence){.tid = tid, .queued_at = now};
    } else if (absence && !absence->queued_at) {
        absence->queued_at = now;
    }
}

// Gives what is to be sent just ahead of the arrival, if the thread has waited long for this CPU.
static inline struct history *note_arrival(struct task_struct *task, u32 tid, u64 now) {
    struct absence *absence = place_of(tid);
    if (!absence || absence->tid != tid) {
        return 0;
    }
    absence->tid = 0;
    int was_long = absence->queued_at && absence->queued_at + LONG_QUEUEING <= now;
    struct history *history = was_long ? of_this_cpu(&histories) : 0;
    if (history) {
        history->report = report_of(task, OCCUPANCY, now - 1);
    }
    return history;
}
