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

// Gives 0 unless the frame is a method's.
static inline u64 method_of(const struct copy *copy, u64 environment) {
    u64 method = user_word(copy, environment - 2 * sizeof(u64));
    // A method that has set `$~` or `$_` has those here, and they lead on.
    if (is_internal(copy, method, RUBY_SPECIAL_VARIABLES)) {
        method = user_word(copy, method + RUBY_VARIABLES_METHOD);
    }
    return is_internal(copy, method, RUBY_METHOD) ? method : 0;
}

static __attribute__((noinline)) int put_builtin_frame(struct ruby_copy *ruby, u64 method) {
    const struct copy *copy = ruby->copy;
    u64 *slot = slot_of_key(&ruby->cursor->described, method);
    if (*slot != method) {
        u64 name =
            name_of_id(ruby, user_word(copy, user_word(copy, method + RUBY_METHOD_DEFINITION) + RUBY_DEFINITION_ID));
        put(copy, RUBY_PART(LIST_FUNCTION), 0, method, 0);
        // Its native frame remains.
        if (!put_ruby_string(ruby, RUBY_PART(LIST_NAME), 0, name)) {
            return 0;
        }
        put_ruby_class(ruby, user_word(copy, method + RUBY_METHOD_OWNER));
        *slot = method;
    }
    return put(copy, RUBY_PART(LIST_FRAME), 0, method, 0);
}

static inline __attribute__((always_inline)) int describe_ruby_script(struct ruby_copy *ruby, u64 key, u64 body,
                                                                      u64 method) {
    const struct copy *copy = ruby->copy;
    u64 first_line = user_word(copy, body + RUBY_BODY_FIRST_LINE), path = user_word(copy, body + RUBY_BODY_PATH);
    put(copy, RUBY_PART(LIST_FUNCTION), is_ruby_3_1(ruby) ? first_line >> 1 : first_line, key, 0);
    // The path as it was given, and then the real one, or `nil` if there is no file.
    if (has_type(copy, path, RUBY_ARRAY)) {
        u64 real = ruby_element(copy, path, 1);
        path = real && real < PAGE ? ruby_element(copy, path, 0) : real;
    }
    if (method) {
        put_ruby_class(ruby, user_word(copy, method + RUBY_METHOD_OWNER));
    }
    return put_ruby_string(ruby, RUBY_PART(LIST_NAME), 0, user_word(copy, body + RUBY_BODY_LABEL)) &&
           put_ruby_string(ruby, RUBY_PART(LIST_FILE), 0, path);
}

static __attribute__((noinline)) int put_script_frame(struct ruby_copy *ruby, u64 frame, u64 method) {
    const struct copy *copy = ruby->copy;
    u64 code = user_word(copy, frame + RUBY_FRAME_CODE), body = user_word(copy, code + RUBY_CODE_BODY);
    // Several classes can share one piece of code.
    u64 key = method ? method : code, *slot = slot_of_key(&ruby->cursor->described, key);
    if (*slot != key && !(is_internal(copy, code, RUBY_CODE) && describe_ruby_script(ruby, key, body, method))) {
        return put(copy, RUBY_PART(LIST_UNKNOWN_FRAME), 0, 0, 0);
    }
    *slot = key;
    return put(copy, RUBY_PART(LIST_FRAME), ruby_line(ruby, body, user_word(copy, frame)), key, 0);
}

static long copy_ruby_frame(u32 round, struct ruby_copy *ruby) {
    const struct copy *copy = ruby->copy;
    struct ruby_cursor *cursor = ruby->cursor;
    u64 frame = cursor->frame;
    if (frame >= cursor->end) {
        return BREAK;
    }
    cursor->frame += cursor->layout.frame_size;
    u64 environment = user_word(copy, frame + RUBY_FRAME_ENVIRONMENT), flags = user_word(copy, environment);
    u32 magic = flags & RUBY_MAGIC_MASK;
    if (magic == RUBY_MAGIC_BUILTIN) {
        u64 method = method_of(copy, environment);
        if (method) {
            put_builtin_frame(ruby, method);
        }
        return CONTINUE;
    }
    // These run no script: the root, a block in C, and what stands under the start of an extension.
    if (magic == RUBY_MAGIC_DUMMY || (flags & RUBY_FLAG_NATIVE) ||
        (magic == RUBY_MAGIC_TOP && !user_word(copy, frame))) {
        return CONTINUE;
    }
    put_script_frame(ruby, frame, magic == RUBY_MAGIC_METHOD ? method_of(copy, environment) : 0);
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
    cursor->described = (struct described){0};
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
