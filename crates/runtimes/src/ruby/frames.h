// Copies the current thread's Ruby frames, innermost first.
#pragma once
#include "../frame_list.h"
#include "lines.h"
#include "objects.h"

// How far from the thread pointer the thread-local variables of a program's first libraries can lie.
enum { MOST_THREAD_LOCALS = 1024, LARGEST_RUBY_STACK = 1 << 28 };

// Its frames lie within its stack, and its thread leads back to it or to another fiber.
static __attribute__((noinline)) int is_ruby_context(struct ruby_copy *ruby, u64 context) {
    const struct copy *copy = ruby->copy;
    // A read that faults is slow.
    if (context < PAGE || context % sizeof(u64) || context >> 56) {
        return 0;
    }
    u64 words = user_word(copy, context + RUBY_CONTEXT_STACK_WORDS);
    if (words > LARGEST_RUBY_STACK ||
        (user_word(copy, context + RUBY_CONTEXT_FRAME) - user_word(copy, context)) / sizeof(u64) >= words) {
        return 0;
    }
    u64 thread = user_word(copy, context + RUBY_CONTEXT_THREAD);
    u64 running = user_word(copy, thread + ruby->cursor->layout.thread_context);
    return thread && user_word(copy, running + RUBY_CONTEXT_THREAD) == thread;
}

// A thread-local variable holds each thread's context, and most builds hide it. It is as far from the thread pointer in
// every thread, so it is looked for in the main thread, whose stack is not nearby to mislead.
static long find_ruby_context(u32 round, struct ruby_copy *ruby) {
    struct ruby_cursor *cursor = ruby->cursor;
    // The first guess is what was last found on this CPU.
    u64 distance = round ? round * cursor->layout.thread_local_step : cursor->context_distance;
    if (!is_ruby_context(ruby, user_word(ruby->copy, cursor->main_thread_pointer + distance))) {
        return CONTINUE;
    }
    cursor->context_distance = distance;
    cursor->has_context = 1;
    return BREAK;
}

LOOP(find_ruby_context, ruby_copy)

// Loads the method that this word of a frame's environment stands for. Gives 0 if there is none.
static __attribute__((noinline)) u64 load_ruby_method(struct ruby_copy *ruby, u64 method) {
    u64 flags = load_ruby_object(ruby, method);
    // A method that has set `$~` or `$_` has those here, and they lead on.
    if (is_internal(flags, RUBY_SPECIAL_VARIABLES)) {
        method = LOADED(ruby, RUBY_VARIABLES_METHOD);
        flags = load_ruby_object(ruby, method);
    }
    return is_internal(flags, RUBY_METHOD) ? method : 0;
}

// The method is loaded.
static __attribute__((noinline)) int put_builtin_frame(struct ruby_copy *ruby, u64 method) {
    const struct copy *copy = ruby->copy;
    u64 *slot = slot_of_key(&ruby->cursor->described, method), class = LOADED(ruby, RUBY_METHOD_OWNER);
    if (*slot != method) {
        u64 name = name_of_id(ruby, user_word(copy, LOADED(ruby, RUBY_METHOD_DEFINITION) + RUBY_DEFINITION_ID));
        put(copy, RUBY_PART(LIST_FUNCTION), 0, method, 0);
        // Its native frame remains.
        if (!put_ruby_string(ruby, RUBY_PART(LIST_NAME), 0, name)) {
            return 0;
        }
        put_ruby_class(ruby, class);
        *slot = method;
    }
    return put(copy, RUBY_PART(LIST_FRAME), 0, method, 0);
}

// The method is loaded, if there is one.
static __attribute__((noinline)) int put_script_frame(struct ruby_copy *ruby, u64 method) {
    enum { USED_OF_BODY = 152 };
    const struct copy *copy = ruby->copy;
    struct ruby_cursor *cursor = ruby->cursor;
    u64 class = method ? LOADED(ruby, RUBY_METHOD_OWNER) : 0, code = FIELD(cursor->fields, RUBY_FRAME_CODE);
    // Several classes can share one piece of code.
    u64 key = method ? method : code;
    if (!is_internal(load_ruby_object(ruby, code), RUBY_CODE) ||
        read_user(copy, cursor->body, USED_OF_BODY, LOADED(ruby, RUBY_CODE_BODY)) != 0) {
        return put(copy, RUBY_PART(LIST_UNKNOWN_FRAME), 0, 0, 0);
    }
    if (*slot_of_key(&cursor->described, key) != key) {
        put(copy, RUBY_PART(LIST_FUNCTION), FIELD(cursor->body, RUBY_BODY_FIRST_LINE) >> is_ruby_3_1(ruby), key, 0);
        put_ruby_class(ruby, class);
        if (!put_ruby_string(ruby, RUBY_PART(LIST_NAME), 0, FIELD(cursor->body, RUBY_BODY_LABEL)) ||
            !put_ruby_path(ruby, FIELD(cursor->body, RUBY_BODY_PATH))) {
            return put(copy, RUBY_PART(LIST_UNKNOWN_FRAME), 0, 0, 0);
        }
        *slot_of_key(&cursor->described, key) = key;
    }
    return put(copy, RUBY_PART(LIST_FRAME), ruby_line(ruby), key, 0);
}

static long copy_ruby_frame(u32 round, struct ruby_copy *ruby) {
    const struct copy *copy = ruby->copy;
    struct ruby_cursor *cursor = ruby->cursor;
    if (cursor->frame >= cursor->end) {
        return BREAK;
    }
    read_user(copy, cursor->fields, sizeof cursor->fields, cursor->frame);
    cursor->frame += cursor->layout.frame_size;
    // The frame points to the last of these: its method, its block and its flags.
    read_user(copy, cursor->object, 3 * sizeof(u64), FIELD(cursor->fields, RUBY_FRAME_ENVIRONMENT) - 2 * sizeof(u64));
    u64 method = cursor->object[0], flags = cursor->object[2];
    u32 magic = flags & RUBY_MAGIC_MASK;
    method = magic == RUBY_MAGIC_BUILTIN || magic == RUBY_MAGIC_METHOD ? load_ruby_method(ruby, method) : 0;
    if (magic == RUBY_MAGIC_BUILTIN && method) {
        put_builtin_frame(ruby, method);
    }
    // These run no script: a builtin, a block in C, the root, and what stands under the start of an extension.
    if ((flags & RUBY_FLAG_NATIVE) || magic == RUBY_MAGIC_DUMMY || (magic == RUBY_MAGIC_TOP && !cursor->fields[0])) {
        return CONTINUE;
    }
    put_script_frame(ruby, method);
    if (flags & RUBY_FLAG_FINISH) {
        put_mark(copy, RUBY_PART(LIST_ENTRY));
    }
    return CONTINUE;
}

LOOP(copy_ruby_frame, ruby_copy)

static inline void copy_ruby_frames(const struct copy *copy, const struct ruby *layout, struct task_struct *task,
                                    u64 sp) {
    struct ruby_copy ruby = {.copy = copy};
    if (!open_ruby_copy(&ruby)) {
        return;
    }
    struct ruby_cursor *cursor = ruby.cursor;
    cursor->layout = *layout;
    forget_described(&cursor->described);
    cursor->hidden_ids[0] = cursor->hidden_ids[1] = 0;
    cursor->main_thread_pointer = thread_pointer(READ(task->group_leader));
    cursor->has_context = 0;
    REPEAT(MOST_THREAD_LOCALS, find_ruby_context, &ruby);
    u64 context = user_word(copy, thread_pointer(task) + cursor->context_distance);
    if (!cursor->has_context || !is_ruby_context(&ruby, context)) {
        return;
    }
    cursor->frame = user_word(copy, context + RUBY_CONTEXT_FRAME);
    u64 start = user_word(copy, context);
    cursor->end = start + user_word(copy, context + RUBY_CONTEXT_STACK_WORDS) * sizeof(u64);
    // Until 3.3, a thread takes the megabyte for these frames from its native stack.
    leave_out_of_stack(copy, task, sp, start, cursor->end);
    REPEAT(LONGEST_LIST, copy_ruby_frame, &ruby);
    if (cursor->frame < cursor->end) {
        put_mark(copy, RUBY_PART(LIST_CUT));
    }
}
