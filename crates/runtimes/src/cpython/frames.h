// Copies the current thread's Python frames, innermost first, with their names and line tables.
//
// A code object cannot be freed while its frame is on the stack. So everything is read here, within the sample, and
// nothing is remembered by address from one sample to the next.
#pragma once
#include "../runtime.h"

// Where things are in one process. `offsets.rs` says what each offset means.
struct cpython {
    // With the lowest bit set, each is the address of a slot that holds the address.
    u64 runtime, code_type;
    u32 interpreters, interpreter_next, interpreter_threads;
    u32 thread_next, thread_id, thread_frame, thread_free;
    u32 c_frame_current, c_frame_previous;
    u32 frame_previous, frame_code, frame_instruction, frame_owner, frame_top, frame_copy;
    u32 code_file, code_name, code_lines, code_first_line, code_instructions, code_copies;
    u32 header_size, ascii_size, non_ascii_extra, string_kind_bit;
    u32 minor_version;
};

// `mod.rs` reads these.
enum {
    FRAME = FIRST_KIND(CPYTHON),
    UNKNOWN_FRAMES,
    CALLED_FROM,
    CODE,
    CODE_NAME,
    CODE_FILE,
    CODE_LINES,
    STALE_FRAMES,
    SUSPENDED_FRAME
};

// The same in every version. Fields count from the end of an object's header.
enum { OBJECT_TYPE = -8, OBJECT_LENGTH = 0, STRING_STATE = 16, BYTES_DATA = 16, OWNED_BY_C_STACK = 3 };

enum { MOST_THREADS = 16384, MOST_FRAMES = 4096, MOST_STEPS = 4 * MOST_FRAMES, LONGEST_TEXT = 4096, RECENT = 32 };
// `pthread_self` is the thread pointer on x86-64, and lies just below it on aarch64.
enum { LARGEST_PTHREAD = 4096 };
// Of interpreters that call each other on one thread.
enum { MOST_STATES = 8 };

struct python_cursor {
    struct cpython layout;
    u64 code_type;
    u64 thread_pointer, interpreter, thread;
    u64 has_subinterpreters;
    // The live part of the thread's own stack, if that tells which states it runs.
    u64 stack_start, stack_size;
    // The thread's states that have frames: how many were found, and how many of those have been entered.
    u64 states[MOST_STATES];
    u32 found, entered;
    u64 c_frame, frame, outer_frame, landmark;
    // The free part of the stack of frames. A frame there has returned, and its code may be gone.
    u64 free_start, free_end;
    // Code objects that this sample has described already.
    u64 recent[RECENT];
};

MAP(python_cursors, MAP_PERCPU_ARRAY, u32, struct python_cursor, 1);

struct python_copy {
    const struct copy *copy;
    const struct cpython *layout;
    struct python_cursor *cursor;
};

static inline int open_python_copy(struct python_copy *python) {
    python->cursor = of_this_cpu(&python_cursors);
    if (!python->cursor) {
        return 0;
    }
    python->layout = &python->cursor->layout;
    return 1;
}

static inline u64 word(const struct python_copy *python, u64 address) { return user_word(python->copy, address); }

static inline u64 live_address(const struct python_copy *python, u64 address) {
    return address & 1 ? word(python, address - 1) : address;
}

static inline u64 object_field(const struct python_copy *python, u64 object, long offset) {
    return word(python, object + python->layout->header_size + offset);
}

// Until 3.11, each frame has a call of the evaluator to itself, which `counting.rs` finds.
static inline int has_frame_objects(const struct cpython *layout) { return layout->minor_version < 11; }

// In 3.11 and 3.12, each call of the evaluator keeps its innermost frame in a structure on the C stack.
static inline int has_c_frames(const struct cpython *layout) { return layout->c_frame_previous != 0; }

static inline void enter_c_frame(struct python_copy *python, u64 c_frame) {
    const struct cpython *layout = python->layout;
    python->cursor->c_frame = c_frame;
    python->cursor->frame = word(python, c_frame + layout->c_frame_current);
    python->cursor->outer_frame =
        word(python, word(python, c_frame + layout->c_frame_previous) + layout->c_frame_current);
}

// Says whether the state has frames.
static __attribute__((noinline)) int enter_thread(struct python_copy *python, u64 thread) {
    struct python_cursor *cursor = python->cursor;
    cursor->frame = word(python, thread + python->layout->thread_frame);
    if (has_c_frames(python->layout)) {
        enter_c_frame(python, cursor->frame);
        cursor->free_start = word(python, thread + python->layout->thread_free);
        cursor->free_end = word(python, thread + python->layout->thread_free + sizeof(u64));
    }
    return cursor->frame || cursor->outer_frame;
}

static inline long enter_next_state(struct python_copy *python) {
    struct python_cursor *cursor = python->cursor;
    if (cursor->entered >= cursor->found) {
        return BREAK;
    }
    return enter_thread(python, cursor->states[cursor->entered++ % MOST_STATES]) ? CONTINUE : BREAK;
}

// Until 3.13, any thread that enters a subinterpreter borrows the state of the thread that made it.
static inline int runs_state(const struct python_copy *python, u64 thread) {
    const struct python_cursor *cursor = python->cursor;
    if (cursor->stack_size) {
        return word(python, thread + python->layout->thread_frame) - cursor->stack_start < cursor->stack_size;
    }
    return cursor->thread_pointer - word(python, thread + python->layout->thread_id) < LARGEST_PTHREAD;
}

// A thread has a state in each interpreter that it has entered, and frames in those that it has not left.
static long find_thread(u32 round, struct python_copy *python) {
    const struct cpython *layout = python->layout;
    struct python_cursor *cursor = python->cursor;
    if (!cursor->thread) {
        if (!cursor->interpreter) {
            return BREAK;
        }
        cursor->thread = word(python, cursor->interpreter + layout->interpreter_threads);
        cursor->interpreter = word(python, cursor->interpreter + layout->interpreter_next);
        return CONTINUE;
    }
    if (runs_state(python, cursor->thread) && enter_thread(python, cursor->thread)) {
        cursor->states[cursor->found++ % MOST_STATES] = cursor->thread;
    }
    cursor->thread = word(python, cursor->thread + layout->thread_next);
    return cursor->found >= (cursor->has_subinterpreters ? MOST_STATES : 1) ? BREAK : CONTINUE;
}

LOOP(find_thread, python_copy)

// The part's number is the width of a character.
static __attribute__((noinline)) int put_string(struct python_copy *python, u16 kind, u64 string) {
    const struct cpython *layout = python->layout;
    u64 state = object_field(python, string, STRING_STATE) >> layout->string_kind_bit;
    u64 length = object_field(python, string, OBJECT_LENGTH);
    u64 width = state & 7, is_compact = (state >> 3) & 1, is_ascii = (state >> 4) & 1;
    u64 header = layout->ascii_size + (is_ascii ? 0 : layout->non_ascii_extra);
    return is_compact && length <= LONGEST_TEXT && put(python->copy, kind, width, string + header, length * width);
}

static inline int describe(struct python_copy *python, u64 code) {
    const struct cpython *layout = python->layout;
    u64 *recent = &python->cursor->recent[(code >> 4) % RECENT];
    if (*recent == code) {
        return 0;
    }
    *recent = code;
    put(python->copy, CODE, word(python, code + layout->code_first_line), code, 0);
    put_string(python, CODE_NAME, word(python, code + layout->code_name));
    put_string(python, CODE_FILE, word(python, code + layout->code_file));
    u64 lines = word(python, code + layout->code_lines);
    u64 size = min(object_field(python, lines, OBJECT_LENGTH), LARGEST_PART);
    return put(python->copy, CODE_LINES, 0, lines + layout->header_size + BYTES_DATA, size);
}

// What a frame's instruction counts from.
static inline u64 first_instruction(const struct python_copy *python, u64 frame, u64 code) {
    const struct cpython *layout = python->layout;
    if (layout->code_copies) {
        u64 index = (u32)word(python, frame + layout->frame_copy);
        return word(python, word(python, code + layout->code_copies) + (1 + index) * sizeof(u64));
    }
    return has_frame_objects(layout) ? 0 : code + layout->code_instructions;
}

// Until 3.11, a generator that passes an exception on to another is on the list although no evaluator runs it.
static inline int is_suspended(const struct python_copy *python, u64 frame) {
    const struct cpython *layout = python->layout;
    if (!has_frame_objects(layout)) {
        return 0;
    }
    u64 top = word(python, frame + layout->frame_top);
    return layout->minor_version == 9 ? top != 0 : (int)top >= 0;
}

static __attribute__((noinline)) int put_frame(struct python_copy *python, u64 frame) {
    const struct cpython *layout = python->layout;
    // From 3.14, the low bits say how the reference is counted.
    u64 code = word(python, frame + layout->frame_code) & ~3ULL;
    if (object_field(python, code, OBJECT_TYPE) != python->cursor->code_type) {
        return put(python->copy, UNKNOWN_FRAMES, 0, 0, 0);
    }
    describe(python, code);
    u64 instruction = word(python, frame + layout->frame_instruction);
    return put(python->copy, is_suspended(python, frame) ? SUSPENDED_FRAME : FRAME,
               instruction - first_instruction(python, frame, code), code, 0);
}

static inline long leave_frame_object(struct python_copy *python, u64 frame, u32 round) {
    // In 3.9, a suspended frame hides those that called it.
    if (!python->cursor->frame && is_suspended(python, frame)) {
        put_mark(python->copy, UNKNOWN_FRAMES);
    }
    return python->cursor->frame && round + 1 < MOST_FRAMES ? CONTINUE : BREAK;
}

// Each call of the evaluator runs some frames. They are followed by an address inside that call's native frame, with
// the number of the state that they belong to.
static long copy_frame(u32 round, struct python_copy *python) {
    const struct cpython *layout = python->layout;
    struct python_cursor *cursor = python->cursor;
    u64 frame = cursor->frame;
    // From 3.12, each call puts a frame of its own, which lies on the C stack, before those that it runs.
    int is_shim = !has_frame_objects(layout) && (u8)word(python, frame + layout->frame_owner) >= OWNED_BY_C_STACK;
    if (round >= MOST_FRAMES) {
        if (round % MOST_FRAMES == 0) {
            put_mark(python->copy, UNKNOWN_FRAMES);
        }
    } else if (!is_shim && frame - cursor->free_start >= cursor->free_end - cursor->free_start) {
        put_frame(python, frame);
    }
    cursor->frame = word(python, frame + layout->frame_previous);
    // Stale frames can lead round in a circle, which Brent's method finds.
    if ((round & (round + 1)) == 0) {
        cursor->landmark = frame;
    }
    if (cursor->frame == cursor->landmark) {
        cursor->frame = 0;
    }
    if (has_frame_objects(layout)) {
        return leave_frame_object(python, frame, round);
    }
    if (!has_c_frames(layout)) {
        if (is_shim) {
            put(python->copy, CALLED_FROM, cursor->entered, frame, 0);
        }
        if (is_shim && round >= MOST_FRAMES) {
            return BREAK;
        }
        return cursor->frame ? CONTINUE : enter_next_state(python);
    }
    if (cursor->frame && cursor->frame != cursor->outer_frame) {
        return CONTINUE;
    }
    // A call is published before it is filled in. Only frames that lead to those of the call before are its own.
    if (cursor->frame != cursor->outer_frame) {
        put_mark(python->copy, STALE_FRAMES);
    }
    put(python->copy, CALLED_FROM, cursor->entered, cursor->c_frame, 0);
    enter_c_frame(python, word(python, cursor->c_frame + layout->c_frame_previous));
    if (round >= MOST_FRAMES) {
        return BREAK;
    }
    return cursor->frame ? CONTINUE : enter_next_state(python);
}

LOOP(copy_frame, python_copy)

static inline void copy_cpython_frames(const struct copy *copy, const struct cpython *layout, struct task_struct *task,
                                       u64 sp) {
    struct python_copy python = {.copy = copy};
    if (!open_python_copy(&python)) {
        return;
    }
    struct python_cursor *cursor = python.cursor;
    *cursor = (struct python_cursor){0};
    cursor->layout = *layout;
    cursor->code_type = live_address(&python, layout->code_type);
    cursor->thread_pointer = thread_pointer(task);
    cursor->interpreter = word(&python, live_address(&python, layout->runtime) + layout->interpreters);
    cursor->has_subinterpreters = word(&python, cursor->interpreter + layout->interpreter_next);
    u64 depth = top_of_stack(task) - sp;
    if (cursor->has_subinterpreters && has_c_frames(layout) && depth <= size_limit) {
        cursor->stack_start = sp;
        cursor->stack_size = depth;
    }
    REPEAT(MOST_THREADS, find_thread, &python);
    // Frame objects do not tell which of two interpreters called the other.
    if ((cursor->found == 1 || !has_frame_objects(layout)) && enter_next_state(&python) == CONTINUE) {
        REPEAT(MOST_STEPS, copy_frame, &python);
    }
    if (cursor->frame || cursor->entered < cursor->found || cursor->found == MOST_STATES) {
        put_mark(copy, UNKNOWN_FRAMES);
    }
}
