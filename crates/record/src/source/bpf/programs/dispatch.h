// Hands a sample to the variant of the copying program that knows its process's runtime.
#pragma once
#include "sample.h"

enum { MOST_VARIANTS = 16 };

// By runtime. The loader adds each when it is first needed.
MAP(variants, MAP_PROG_ARRAY, u32, u32, MOST_VARIANTS);

// It calls no function: on aarch64 before Linux 6.0, a program that does cannot hand over to another.
static inline __attribute__((always_inline)) int dispatch(void *context) {
    u32 pid = find_visible_id(READ(current_task()->group_leader));
    const struct runtime *runtime = bpf_map_lookup_elem(&runtimes, &pid);
    if (runtime) {
        bpf_tail_call(context, &variants, runtime->id);
    }
    bpf_tail_call(context, &variants, NO_RUNTIME);
    return KEEP_SAMPLE;
}
