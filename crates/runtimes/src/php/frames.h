// Copies PHP's frames, innermost first. Without thread safety, only the main thread of a process has any.
#pragma once
#include "../frame_list.h"

// Where things are in one process. `layout.rs` says what each offset means.
struct php {
    // With the lowest bit set, it is the address of a slot that holds the address.
    u64 globals;
    u32 current_frame;
    u32 function_instruction_count, function_instructions, function_file, function_first_line;
};

#include "constants.h"

#define PHP_PART(kind) (FIRST_KIND(PHP) + (kind))

// NOLINTBEGIN(bugprone-reserved-identifier): the loader drops the part from the three underscores on.
struct pt_regs___x86 {
    unsigned long r15;
} RELOCATED;

struct pt_regs___arm {
    unsigned long regs[31];
} RELOCATED;
// NOLINTEND(bugprone-reserved-identifier)

struct php_cursor {
    struct php layout;
    u64 frame;
    // The next of the generators that have passed the work on with `yield from`.
    u64 delegator;
    // The evaluator keeps the innermost frame's instruction in a register, and stores it only where it may be needed.
    u64 live_instruction;
    struct described described;
    // Of the frame at hand.
    u64 fields[8], function[32];
};

MAP(php_cursors, MAP_PERCPU_ARRAY, u32, struct php_cursor, 1);

struct php_copy {
    const struct copy *copy;
    struct php_cursor *cursor;
};

static inline int open_php_copy(struct php_copy *php) {
    php->cursor = of_this_cpu(&php_cursors);
    return php->cursor != 0;
}

static __attribute__((noinline)) u64 put_php_string(const struct copy *copy, u16 kind, u64 string) {
    u64 header[PHP_STRING_TEXT / sizeof(u64)];
    if (read_user(copy, header, sizeof header, string) != 0 || ((header[0] >> 32) & PHP_TYPE_MASK) != PHP_STRING) {
        return 0;
    }
    return put_text(copy, kind, ':', string + PHP_STRING_TEXT, FIELD(header, PHP_STRING_LENGTH));
}

// `owner` is a class, or else the string itself.
static inline __attribute__((always_inline)) int put_shared_php_string(struct php_copy *php, u16 kind, u64 owner) {
    if (repeat_text(php->copy, &php->cursor->described, kind, owner)) {
        return 1;
    }
    u64 string = kind == PHP_PART(LIST_CLASS) ? user_word(php->copy, owner + PHP_CLASS_NAME) : owner;
    u64 text = put_php_string(php->copy, kind, string);
    if (text) {
        remember_text(&php->cursor->described, owner, text, ':');
    }
    return text != 0;
}

static inline u32 half_field(const struct php_cursor *cursor, u32 offset) {
    return FIELD(cursor->function, offset) >> (offset % sizeof(u64) * 8);
}

static inline __attribute__((always_inline)) int describe_php_function(struct php_copy *php, u64 key, u64 is_script) {
    struct php_cursor *cursor = php->cursor;
    u64 *slot = slot_of_key(&cursor->described, key);
    if (*slot == key) {
        return 1;
    }
    put(php->copy, PHP_PART(LIST_FUNCTION), is_script ? half_field(cursor, cursor->layout.function_first_line) : 0, key,
        0);
    // The code at the top of a file has no name, and the class of whoever included it.
    u64 name = FIELD(cursor->function, PHP_FUNCTION_NAME), class = FIELD(cursor->function, PHP_FUNCTION_CLASS);
    if ((name && !put_php_string(php->copy, PHP_PART(LIST_NAME), name)) ||
        (name && class && !put_shared_php_string(php, PHP_PART(LIST_CLASS), class)) ||
        (is_script &&
         !put_shared_php_string(php, PHP_PART(LIST_FILE), FIELD(cursor->function, cursor->layout.function_file)))) {
        return 0;
    }
    *slot = key;
    return 1;
}

static __attribute__((noinline)) u32 php_line(struct php_copy *php) {
    struct php_cursor *cursor = php->cursor;
    u64 first = FIELD(cursor->function, cursor->layout.function_instructions);
    u64 count = half_field(cursor, cursor->layout.function_instruction_count);
    u64 offset = cursor->live_instruction - first;
    if (offset / PHP_INSTRUCTION_SIZE >= count || offset % PHP_INSTRUCTION_SIZE) {
        offset = FIELD(cursor->fields, PHP_FRAME_INSTRUCTION) - first;
    }
    return offset / PHP_INSTRUCTION_SIZE < count ? user_word(php->copy, first + offset + PHP_INSTRUCTION_LINE) : 0;
}

// What cannot be read becomes zeros.
static __attribute__((noinline)) int load_php_frame(struct php_copy *php, u64 frame) {
    enum { LARGEST_FUNCTION = 184, SMALLEST_FUNCTION = 24 };
    struct php_cursor *cursor = php->cursor;
    read_user(php->copy, cursor->fields, sizeof cursor->fields, frame);
    u64 function = FIELD(cursor->fields, PHP_FRAME_FUNCTION);
    cursor->function[0] = 0;
    if (function && read_user(php->copy, cursor->function, LARGEST_FUNCTION, function) != 0) {
        read_user(php->copy, cursor->function, SMALLEST_FUNCTION, function);
    }
    return 0;
}

// Says whether the frame that is loaded is a script's.
static __attribute__((noinline)) int put_php_frame(struct php_copy *php, u16 kind) {
    u64 function = FIELD(php->cursor->fields, PHP_FRAME_FUNCTION);
    u8 type = php->cursor->function[0];
    u64 is_script = type == PHP_USER_FUNCTION || type == PHP_EVAL_CODE;
    if ((is_script || type == PHP_BUILTIN) && describe_php_function(php, function, is_script)) {
        put(php->copy, kind, is_script ? php_line(php) : 0, function, 0);
    } else {
        put_mark(php->copy, PHP_PART(LIST_UNKNOWN_FRAME));
    }
    return is_script != 0;
}

static long copy_php_frame(u32 round, struct php_copy *php) {
    const struct copy *copy = php->copy;
    struct php_cursor *cursor = php->cursor;
    u64 frame = cursor->frame, delegator = cursor->delegator;
    if (delegator) {
        // The last one is running, and so is in the list itself.
        cursor->delegator = user_word(copy, delegator + PHP_GENERATOR_DELEGATE);
        if (cursor->delegator) {
            load_php_frame(php, user_word(copy, delegator + PHP_GENERATOR_FRAME));
            put_php_frame(php, PHP_PART(LIST_REVERSED_FRAME));
        }
        return CONTINUE;
    }
    if (!frame) {
        return BREAK;
    }
    load_php_frame(php, frame);
    cursor->frame = FIELD(cursor->fields, PHP_FRAME_CALLER);
    if (!FIELD(cursor->fields, PHP_FRAME_FUNCTION)) {
        // It stands in for the generator that was resumed, and lies inside that.
        if (FIELD(cursor->fields, PHP_FRAME_THIS) == frame - PHP_GENERATOR_PLACEHOLDER) {
            cursor->delegator = frame - PHP_GENERATOR_PLACEHOLDER;
        }
    } else if ((u8)cursor->function[0] == PHP_BUILTIN && !FIELD(cursor->function, PHP_FUNCTION_NAME)) {
        // Unless it stands for a missing constructor, it is the root of a fiber, whose resumer is on another stack.
        if (round > 0) {
            cursor->frame = 0;
        }
    } else if (put_php_frame(php, PHP_PART(LIST_FRAME)) && (FIELD(cursor->fields, PHP_FRAME_CALL) & PHP_CALL_TOP)) {
        put_mark(copy, PHP_PART(LIST_ENTRY));
    }
    cursor->live_instruction = 0;
    return CONTINUE;
}

LOOP(copy_php_frame, php_copy)

static inline void copy_php_frames(const struct copy *copy, const struct php *layout, struct task_struct *task,
                                   u64 sp) {
    struct php_copy php = {.copy = copy};
    if (!is_main_thread(task) || !open_php_copy(&php)) {
        return;
    }
    struct php_cursor *cursor = php.cursor;
    forget_described(&cursor->described);
    cursor->delegator = 0;
    cursor->layout = *layout;
    const struct pt_regs___x86 *x86 = (const void *)registers_of(task);
    const struct pt_regs___arm *arm = (const void *)x86;
    cursor->live_instruction = HAS_FIELD(x86->r15) ? READ(x86->r15) : READ(arm->regs[28]);
    u64 globals = layout->globals & 1 ? user_word(copy, layout->globals - 1) : layout->globals;
    cursor->frame = user_word(copy, globals + layout->current_frame);
    REPEAT(LONGEST_LIST, copy_php_frame, &php);
    if (cursor->frame) {
        put_mark(copy, PHP_PART(LIST_CUT));
    }
}
