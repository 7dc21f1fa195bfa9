// Copies the live part of the current thread's stack, page by page, leaving out the pages that are not in memory.
#pragma once
#include "loop.h"
#include "mapping.h"

enum { PAGE = 4096, MOST_SKIPS = 4 };
// This many absent pages in a row are taken for the end of what a stack has ever used.
enum { LONGEST_HOLE = 16 };
// A function may keep things this far below its stack pointer. OpenSSL's SHA-2 has its caller's stack pointer there.
enum { RED_ZONE = 128 };

// The inside of a huge frame. It holds while the return addresses at both ends of the frame are still there.
struct skip {
    u64 from, to;
    u64 slots[2], words[2];
};

// What the thread's earlier walks did without. A walk that needs it after all is marked. See `unwind/hints.rs`.
struct hints {
    // If not zero, no more than this is needed of any stack but the main thread's.
    u64 reach;
    struct skip skips[MOST_SKIPS];
};

MAP(thread_hints, MAP_LRU_HASH, u32, struct hints, 4096);

struct cursor {
    u64 next, end;
    u32 kind, absent;
    struct {
        u64 from, to;
    } skips[MOST_SKIPS];
};

MAP(cursors, MAP_PERCPU_ARRAY, u32, struct cursor, 1);

// Set by the loader.
const volatile u32 size_limit;

struct stack_copy {
    const struct copy *copy;
    struct cursor *cursor;
};

static inline int open_stack_copy(struct stack_copy *stack) {
    stack->cursor = of_this_cpu(&cursors);
    return stack->cursor != 0;
}

// Does nothing unless this memory lies in the live part of the thread's own stack.
static inline void leave_out_of_stack(const struct copy *copy, struct task_struct *task, u64 sp, u64 start, u64 end) {
    u64 first = (start + PAGE - 1) & -(u64)PAGE, last = end & -(u64)PAGE;
    if (sp < start && first < last && end < top_of_stack(task) && top_of_stack(task) - end <= size_limit) {
        copy->outbox->hole = first;
        copy->outbox->hole_size = last - first;
    }
}

static long copy_page(u32 round, struct stack_copy *stack) {
    struct cursor *cursor = stack->cursor;
    const struct outbox *outbox = stack->copy->outbox;
    if (cursor->next - outbox->hole < outbox->hole_size) {
        cursor->next = outbox->hole + outbox->hole_size;
    }
    for (int i = 0; i < MOST_SKIPS; i++) {
        if (cursor->next == cursor->skips[i].from) {
            cursor->next = cursor->skips[i].to;
        }
    }
    u64 start = cursor->next;
    if (start >= cursor->end || outbox->ring_is_full) {
        return BREAK;
    }
    cursor->next = min(cursor->end, (start | (PAGE - 1)) + 1);
    put(stack->copy, cursor->kind, 0, start, cursor->next - start);
    return CONTINUE;
}

LOOP(copy_page, stack_copy)

static inline void copy_range(struct stack_copy *stack, u16 kind, u64 start, u64 end) {
    stack->cursor->kind = kind;
    stack->cursor->next = start;
    stack->cursor->end = end;
    REPEAT(size_limit / PAGE + 3, copy_page, stack);
}

static long descend_page(u32 round, struct stack_copy *stack) {
    struct cursor *cursor = stack->cursor;
    u8 byte = 0;
    cursor->end -= PAGE;
    if (bpf_probe_read_user(&byte, 1, cursor->end) == 0) {
        cursor->next = cursor->end;
        cursor->absent = 0;
    }
    return ++cursor->absent > LONGEST_HOLE ? BREAK : CONTINUE;
}

LOOP(descend_page, stack_copy)

// A thread that is away on another stack has left its own at an unknown depth, so all that it ever used is taken.
static inline void copy_home(struct stack_copy *stack, u64 top, u64 room) {
    struct cursor *cursor = stack->cursor;
    cursor->next = cursor->end = top & -(u64)PAGE;
    cursor->absent = 0;
    REPEAT(room / PAGE - 1, descend_page, stack);
    copy_range(stack, HOME_STACK, cursor->next, top);
}

// Gives the reach.
static __attribute__((noinline)) u64 take_hints(struct stack_copy *stack, u32 tid, u64 sp) {
    const struct hints *hints = bpf_map_lookup_elem(&thread_hints, &tid);
    __builtin_memset(stack->cursor->skips, 0, sizeof stack->cursor->skips);
    if (!hints) {
        return 0;
    }
    put_mark(stack->copy, HINTED);
    for (int i = 0; i < MOST_SKIPS; i++) {
        const struct skip *skip = &hints->skips[i];
        if (skip->slots[0] >= sp && user_word(stack->copy, skip->slots[0]) == skip->words[0] &&
            user_word(stack->copy, skip->slots[1]) == skip->words[1]) {
            stack->cursor->skips[i].from = skip->from;
            stack->cursor->skips[i].to = skip->to;
        }
    }
    return hints->reach;
}

static inline void copy_stack(const struct copy *copy, struct task_struct *task, u64 sp, u64 limit) {
    struct stack_copy stack = {.copy = copy};
    if (!open_stack_copy(&stack)) {
        return;
    }
    u64 reach = take_hints(&stack, visible_id(task), sp), end = 0, home = 0;
    u64 is_main = is_main_thread(task), top = top_of_stack(task);
    u64 signal_stack = READ(task->sas_ss_sp), signal_stack_size = READ(task->sas_ss_size);
    if (sp - signal_stack < signal_stack_size) {
        end = signal_stack + signal_stack_size;
        home = top;
        reach = 0;
    } else if (top - sp <= (is_main ? MAIN_STACK_ROOM : size_limit + copy->outbox->hole_size)) {
        end = top;
        limit += copy->outbox->hole_size;
        reach = is_main ? 0 : reach;
    } else {
        // Of a stack that the program made itself, only the mapping is known.
        end = reach ? UNKNOWN_END : end_of_mapping(sp);
        home = reach || end == sp ? 0 : top;
    }
    u64 size = min(end - sp, reach ? min(reach, limit) : limit);
    copy_range(&stack, STACK, sp - RED_ZONE, sp + size);
    if (size == limit) {
        put_mark(copy, CUT_AT_LIMIT);
    } else if (home && size + PAGE <= limit) {
        copy_home(&stack, home, limit - size);
    }
}
