// Reads the registers and the stack of a thread. The stack is read a page at a time, into a window.
#pragma once
#include "objects.h"

#define NO_WINDOW (~0ULL)

static inline __attribute__((always_inline)) struct v8_registers v8_registers_of(struct task_struct *task) {
    enum { CLOSURE = 1, FP = 29, LINK = 30, PC = 32 };
    const struct pt_regs *saved = registers_of(task);
    if (HAS_FIELD(saved->bp)) {
        return (struct v8_registers){READ(saved->ip), READ(saved->bp), READ(saved->di), 0};
    }
    const u64 *x = (const void *)saved;
    return (struct v8_registers){READ(x[PC]), READ(x[FP]), READ(x[CLOSURE]), READ(x[LINK])};
}

// Pointer authentication signs in the bits above the address space, at whose top the main thread's stack lies.
static inline u64 address_mask_of(struct task_struct *task) {
    u64 mask = READ(READ(task->mm)->start_stack);
#pragma unroll
    for (u32 shift = 1; shift < 64; shift *= 2) {
        mask |= mask >> shift;
    }
    return mask;
}

static inline int is_in_window(const struct v8_cursor *cursor, u64 address) {
    return (address ^ cursor->window_start) < PAGE;
}

static inline u64 in_window(const struct v8_cursor *cursor, u64 address) {
    return cursor->window[address / sizeof(u64) % PAGE_WORDS];
}

// Gives 0 if the page is not in memory.
static __attribute__((noinline)) int move_window(const struct v8_copy *v8, u64 address) {
    struct v8_cursor *cursor = v8->cursor;
    u64 page = address & -(u64)PAGE;
    cursor->window_start = read_user(v8->copy, cursor->window, PAGE, page) == 0 ? page : NO_WINDOW;
    return cursor->window_start != NO_WINDOW;
}

// Zero if the word there can be none: if it is small, points into the stack, or is one of V8's small integers.
static __attribute__((noinline)) u64 return_address_at(const struct v8_copy *v8, u64 slot) {
    const struct v8_cursor *cursor = v8->cursor;
    u64 pc = (is_in_window(cursor, slot) ? in_window(cursor, slot) : user_word(v8->copy, slot)) & cursor->address_mask;
    return pc >> 20 != 0 && (u32)pc != 0 && pc - cursor->sp > cursor->top - cursor->sp ? pc : 0;
}

enum frame_kind { OTHER_FRAME, FUNCTION_FRAME, WASM_FRAME, REGEXP_FRAME };

// What the slots look like. A frame that is no function's has a marker in place of a context.
static inline u32 kind_of_frame(const struct v8_cursor *cursor) {
    u64 context = cursor->slots.context;
    if (is_object(context)) {
        return is_object(cursor->slots.function) ? FUNCTION_FRAME : OTHER_FRAME;
    }
    if (context == cursor->layout.wasm_marker) {
        return WASM_FRAME;
    }
    return context && context == cursor->layout.regexp_marker ? REGEXP_FRAME : OTHER_FRAME;
}

// Reads the fixed slots of the frame at `fp`, and gives its kind.
static __attribute__((noinline)) u32 read_slots(const struct v8_copy *v8, u64 fp) {
    enum { SLOTS = sizeof v8->cursor->slots / sizeof(u64) };
    struct v8_cursor *cursor = v8->cursor;
    u64 first = fp - sizeof cursor->slots;
    if (fp % sizeof(u64) != 0 || fp < cursor->sp + sizeof(u64) || fp >= cursor->top) {
        return OTHER_FRAME;
    }
    if (is_in_window(cursor, first) && is_in_window(cursor, fp - 1)) {
#pragma unroll
        for (u64 slot = 0; slot < SLOTS; slot++) {
            ((u64 *)&cursor->slots)[slot] = in_window(cursor, first + slot * sizeof(u64));
        }
    } else if (read_user(v8->copy, &cursor->slots, sizeof cursor->slots, first) != 0) {
        return OTHER_FRAME;
    }
    // A frame that is still being built has its slots below the stack pointer.
    if (fp < cursor->sp + 2 * sizeof(u64)) {
        cursor->slots.function = 0;
    }
    return kind_of_frame(cursor);
}
