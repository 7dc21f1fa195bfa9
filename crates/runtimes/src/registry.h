// Has the runtime of a thread's process add what it must read within the sample.
#pragma once
#include "cpython/frames.h"
#include "php/frames.h"
#include "ruby/frames.h"
#include "runtime.h"
#include "v8/frames.h"

// clang-format off
#define EACH_RUNTIME(APPLY) \
    APPLY(CPYTHON, copy_cpython_frames) \
    APPLY(V8, copy_v8_frames) \
    APPLY(PHP, copy_php_frames) \
    APPLY(RUBY, copy_ruby_frames)
// clang-format on

// Verifying takes time for each instruction, even one that is never reached. So most programs exist once for each
// runtime, with its id at the end of their name, and only those that a recording needs are loaded.
#define EACH_VARIANT(APPLY) APPLY(NO_RUNTIME, ) EACH_RUNTIME(APPLY)
#define VARIANT(name, id) name##_##id

enum { ANY_RUNTIME = -1 };

// `wanted` is a constant, so that the code of other runtimes is left out.
static inline __attribute__((always_inline)) void copy_runtime_frames(const struct copy *copy, struct task_struct *task,
                                                                      u64 sp, int wanted) {
    if (wanted == NO_RUNTIME) {
        return;
    }
    u32 pid = visible_process_id(task);
    const struct runtime *runtime = bpf_map_lookup_elem(&runtimes, &pid);
    if (!runtime) {
        return;
    }
    // Clang keeps two comparisons that are joined by `||` from being folded, and with them every runtime's locals.
    u32 wanted_ids = wanted == ANY_RUNTIME ? ~0U : 1U << wanted;
#define COPY_IF_WANTED(runtime_id, copy_frames)                                                                        \
    if ((wanted_ids >> (runtime_id)&1) && runtime->id == (runtime_id)) {                                               \
        copy_frames(copy, (const void *)runtime->layout, task, sp);                                                    \
        return;                                                                                                        \
    }
    EACH_RUNTIME(COPY_IF_WANTED)
}
