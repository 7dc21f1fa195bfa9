// Has the runtime of a thread's process add what it must read within the sample.
#pragma once
#include "cpython/frames.h"
#include "runtime.h"
#include "v8/frames.h"

static inline void copy_runtime_frames(const struct copy *copy, struct task_struct *task, u64 sp) {
    u32 pid = visible_process_id(task);
    const struct runtime *runtime = bpf_map_lookup_elem(&runtimes, &pid);
    if (!runtime) {
        return;
    }
    const void *layout = runtime->layout;
    if (runtime->id == CPYTHON) {
        copy_cpython_frames(copy, layout, task, sp);
    } else if (runtime->id == V8) {
        copy_v8_frames(copy, layout, task, sp);
    }
}
