// Which threads the scheduler's programs speak of: those that the recording's perf events follow.
#pragma once
#include "kernel.h"

enum scope { LISTED, EVERY_THREAD, CGROUP };
// What a listed thread is. The children of one that is not yet sampled are, from their exec on.
enum tracing { IS_SAMPLED = 1, PASSES_ON = 2 };

// Set by the loader.
const volatile u32 scope, cgroup_low, cgroup_high;

MAP(targets, MAP_HASH, u32, u32, 1 << 16);

static __attribute__((noinline)) int is_in_cgroup(struct task_struct *task) {
    enum { DEEPEST_CGROUP = 32 };
    u64 index = ENUM_VALUE(cgroup_subsys_id, perf_event_cgrp_id);
    struct cgroup_subsys_state *const *states = READ(task->cgroups)->subsys;
    const struct cgroup_subsys_state *state = READ(states[index]);
    for (int depth = 0; depth < DEEPEST_CGROUP && state; depth++) {
        const struct kernfs_node *node = READ(READ(state->cgroup)->kn);
        if (READ(node->id) == ((u64)cgroup_high << 32 | cgroup_low)) {
            return 1;
        }
        state = READ(state->parent);
    }
    return 0;
}

// Gives the id of a target, and 0 for any other task.
static inline u32 target_id(struct task_struct *task) {
    u32 tid = visible_id(task);
    if (scope != LISTED) {
        return scope == EVERY_THREAD || is_in_cgroup(task) ? tid : 0;
    }
    const u32 *tracing = bpf_map_lookup_elem(&targets, &tid);
    return tracing && *tracing & IS_SAMPLED ? tid : 0;
}

static inline void pass_on(u32 from, u32 to, u32 added) {
    const u32 *known = bpf_map_lookup_elem(&targets, &from);
    u32 tracing = known ? *known | added : 0;
    if (tracing & PASSES_ON) {
        bpf_map_update_elem(&targets, &to, &tracing, 0);
    }
}
