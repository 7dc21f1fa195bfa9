// What a probed function was given, and what it gives back.
#pragma once
#include "kernel.h"

// aarch64's registers are an array, from the first argument on.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the loader drops the part from the three underscores on.
struct pt_regs___x86_64 {
    unsigned long di, si, dx, cx, ax;
} RELOCATED;

// The verifier takes only a load at a fixed offset, so no branch may share one with another.
#define READ(field) (*(const volatile u64 *)&(field))

// From 0 to 3.
static inline __attribute__((always_inline)) u64 argument(const void *registers, int index) {
    const struct pt_regs___x86_64 *x86_64 = registers;
    if (!HAS_FIELD(x86_64->di)) {
        return READ(((const u64 *)registers)[index]);
    }
    return index == 0   ? READ(x86_64->di)
           : index == 1 ? READ(x86_64->si)
           : index == 2 ? READ(x86_64->dx)
                        : READ(x86_64->cx);
}

static inline __attribute__((always_inline)) u64 result(const void *registers) {
    const struct pt_regs___x86_64 *x86_64 = registers;
    return HAS_FIELD(x86_64->ax) ? READ(x86_64->ax) : READ(*(const u64 *)registers);
}
