// What a probed function was given, and what it gives back.
#pragma once
#include "kernel.h"

// aarch64's registers are an array, from the first argument on.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the loader drops the part from the three underscores on.
struct pt_regs___x86_64 {
    unsigned long di, si, dx, cx, ax;
} RELOCATED;

// A probe's context is the same, but Linux 6.1 lets no pointer into a context be computed.
static inline const void *user_registers(void) { return bpf_task_pt_regs(bpf_get_current_task_btf()); }

static inline u64 stack_pointer(void) { return ((const struct pt_regs *)user_registers())->sp; }

// From 0 to 3.
static inline __attribute__((always_inline)) u64 argument(int index) {
    const struct pt_regs___x86_64 *x86_64 = user_registers();
    if (!HAS_FIELD(x86_64->di)) {
        return ((const u64 *)x86_64)[index];
    }
    return index == 0 ? x86_64->di : index == 1 ? x86_64->si : index == 2 ? x86_64->dx : x86_64->cx;
}

static inline __attribute__((always_inline)) u64 result(void) {
    const struct pt_regs___x86_64 *x86_64 = user_registers();
    return HAS_FIELD(x86_64->ax) ? x86_64->ax : *(const u64 *)x86_64;
}
