// What a probed function was given, and what it gives back.
#pragma once
#include "kernel.h"

// aarch64's registers are an array, from the first argument on.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the loader drops the part from the three underscores on.
struct pt_regs___x86_64 {
    unsigned long di, si, dx, cx, ax;
} RELOCATED;

enum { ARGUMENTS = 4, LINK_REGISTER = 30 };

struct registers {
    u64 arguments[ARGUMENTS];
    u64 result, stack_pointer;
    // Right only at the first and the last instruction of a function.
    u64 return_address;
};

static u64 (*const bpf_get_attach_cookie)(void *context) = (void *)174;
static long (*const bpf_probe_read_user_str)(void *to, u32 size, u64 from) = (void *)114;

static inline __attribute__((always_inline)) int keeps_return_address_on_stack(void) {
    return HAS_FIELD(((struct pt_regs___x86_64 *)0)->di);
}

// Zero if it cannot be read.
static inline u64 word_at(u64 address) {
    u64 word = 0;
    bpf_probe_read_user(&word, sizeof word, address);
    return word;
}

static __attribute__((noinline)) int read_registers(struct registers *to) {
    // A probe's context is the same, but Linux 6.1 lets no pointer into a context be computed.
    const struct pt_regs *saved = bpf_task_pt_regs(bpf_get_current_task_btf());
    if (keeps_return_address_on_stack()) {
        const struct pt_regs___x86_64 *named = (const void *)saved;
        *to =
            (struct registers){{named->di, named->si, named->dx, named->cx}, named->ax, saved->sp, word_at(saved->sp)};
    } else {
        const u64 *x = (const void *)saved;
        *to = (struct registers){{x[0], x[1], x[2], x[3]}, x[0], saved->sp, x[LINK_REGISTER]};
    }
    return 0;
}

// With its final zero. A longer string counts as 4 KiB.
static __attribute__((noinline)) u64 size_of_string(u64 address) {
    enum { PIECE = 64, MOST_PIECES = 64 };
    char piece[PIECE + 1];
    u64 size = 0;
    for (int pieces = 0; pieces < MOST_PIECES; pieces++, size += PIECE) {
        long read = bpf_probe_read_user_str(piece, sizeof piece, address + size);
        if (read <= PIECE) {
            return read > 0 ? size + read : size;
        }
    }
    return size;
}
