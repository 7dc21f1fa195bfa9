// Finds the JavaScript frames on the current thread's stack, and says which function and which code each one runs.
//
// Native code may have put anything in the frame pointer, so this follows no chain. It takes every word on the stack
// that points at what looks like a frame. Some of those are stale, and the native walk later says which are real.
#pragma once
#include "describe.h"

// Everything is described anew every 2^31 ns, which mends a lost sample and lets prof forget what is not.
enum { PERIOD_SHIFT = 31, SOURCE_PERIOD_SHIFT = 36, MOST_ROUNDS = 16384 };
// How many words a builtin that has no frame may have pushed over its return address.
enum { NEAR_TOP = 16 };

// How often a full ring has taken descriptions with it.
MAP(v8_losses, MAP_ARRAY, u32, u64, 1);

// The code that a return address was found in, for as long as its function keeps its key and the salt holds.
struct v8_site {
    // It covers the other fields too, since another CPU may be writing them.
    u64 check;
    struct v8_key code;
    u32 offset, tier;
};

enum { SITE_BITS = 13 };
MAP(v8_sites, MAP_ARRAY, u32, struct v8_site, 1 << SITE_BITS);

static inline struct v8_site *site_of(const struct v8_cursor *cursor) {
    u32 index = cursor->site >> (64 - SITE_BITS);
    return bpf_map_lookup_elem(&v8_sites, &index);
}

static inline u64 check_of(const struct v8_cursor *cursor) {
    const struct v8_frame *frame = &cursor->frame;
    return hash_of(hash_of(cursor->site, frame->code.address, frame->code.id), frame->offset, frame->tier);
}

static __attribute__((noinline)) int recall_site(struct v8_cursor *cursor) {
    struct v8_frame *frame = &cursor->frame;
    cursor->site = hash_of(hash_of(cursor->salt, frame->function.address, frame->function.id), frame->pc, 0);
    const volatile struct v8_site *site = site_of(cursor);
    if (!site) {
        return 0;
    }
    frame->code = (struct v8_key){site->code.address, site->code.id};
    frame->offset = site->offset;
    frame->tier = site->tier;
    if (site->check == check_of(cursor)) {
        cursor->site = 0;
        return 1;
    }
    frame->code = (struct v8_key){0, 0};
    frame->offset = 0;
    frame->tier = UNPLACED;
    return 0;
}

static __attribute__((noinline)) int remember_site(const struct v8_cursor *cursor) {
    struct v8_site *site = cursor->site ? site_of(cursor) : 0;
    if (site) {
        *site = (struct v8_site){check_of(cursor), cursor->frame.code, cursor->frame.offset, cursor->frame.tier};
    }
    return 0;
}

// Reads the frame at `fp` as that of a function, which may be a builtin.
static __attribute__((noinline)) u64 shared_of_frame(const struct v8_copy *v8, u64 fp) {
    struct v8_cursor *cursor = v8->cursor;
    const struct v8 *layout = &cursor->layout;
    // A frame that is still being built has its slots below the stack pointer.
    if (fp < cursor->sp + sizeof(u64) || fp >= cursor->top ||
        read_user(v8->copy, &cursor->slots, sizeof cursor->slots, fp - sizeof cursor->slots) != 0) {
        cursor->slots.context = 0;
        return 0;
    }
    if (fp < cursor->sp + 2 * sizeof(u64) || !is_object(cursor->slots.context)) {
        return 0;
    }
    u32 type = load_object(v8, cursor->slots.function, layout->function_shared + sizeof(u64));
    if (type < layout->first_function_type || type > layout->last_function_type) {
        return 0;
    }
    return loaded(cursor, layout->function_shared);
}

// Has the next word from `address` on that points further up the stack examined, as a saved frame pointer.
static inline void scan(const struct v8_copy *v8, u64 address) {
    enum { WORDS = 32 };
    struct v8_cursor *cursor = v8->cursor;
    u64 size = min(PAGE - address % PAGE, WORDS * sizeof(u64)), passed = 0, top = cursor->top;
    PIN(size);
    if (address >= top || size > WORDS * sizeof(u64)) {
        return;
    }
    if (read_user(v8->copy, cursor->chunk, size, address) != 0) {
        push(cursor, SCAN, 0, 0, (address | (PAGE - 1)) + 1);
        return;
    }
#pragma nounroll
    for (; passed < WORDS && cursor->chunk[passed] - address >= top - address; passed++) {
    }
    // The index goes through memory, so that the verifier follows what comes next only once.
    *(volatile u64 *)&cursor->record[0] = passed * sizeof(u64);
    u64 found = *(volatile u64 *)&cursor->record[0];
    push(cursor, SCAN, 0, 0, address + min(found + sizeof(u64), size));
    if (found < size) {
        push(cursor, EXAMINE, FRAME_RECORD, 0, address + found);
    }
}

// `subject` is the instruction pointer, or the slot that may hold a frame record or a return address.
static inline void examine(const struct v8_copy *v8, u16 origin, u32 more, u64 subject) {
    const struct copy *copy = v8->copy;
    struct v8_cursor *cursor = v8->cursor;
    struct v8_frame *frame = &cursor->frame;
    *frame = (struct v8_frame){.fp = cursor->bp, .pc = subject, .origin = origin};
    if (origin == FRAME_RECORD) {
        read_user(copy, &frame->fp, 2 * sizeof(u64), subject);
    } else if (origin == TOP_OF_STACK) {
        frame->pc = user_word(copy, subject);
        if (more > 0 && subject + sizeof(u64) < cursor->bp) {
            push(cursor, EXAMINE, TOP_OF_STACK, more - 1, subject + sizeof(u64));
        }
        if (!is_heap_code(copy, &cursor->layout, frame->pc)) {
            return;
        }
    }
    frame->function.address = shared_of_frame(v8, frame->fp);
    u64 marker = cursor->slots.context;
    if (marker && (marker == cursor->layout.wasm_marker || marker == cursor->layout.regexp_marker)) {
        frame->tier = marker == cursor->layout.wasm_marker ? WASM : REGEXP;
    }
    int has_code = frame->function.address || origin == INSTRUCTION_POINTER;
    if (has_code || frame->tier != UNPLACED) {
        push(cursor, REPORT, 0, 0, 0);
    }
    cursor->site = 0;
    if (frame->function.address && origin == FRAME_RECORD) {
        frame->function.id = function_id(v8, frame->function.address);
        has_code = frame->function.id && !recall_site(cursor);
    }
    if (has_code && is_heap_code(copy, &cursor->layout, frame->pc)) {
        push(cursor, SEEK, 0, 0, frame->pc - 1);
    }
}

// Fills in the frame from the code around its address. The leaf may have no frame of its own yet, so its code tells
// its function. Any other address must be in code of the frame's function.
static inline void enter_code(const struct v8_copy *v8, u64 header) {
    enum { CODE_KIND = 15, REGEXP_KIND = 3 };
    const struct copy *copy = v8->copy;
    struct v8_cursor *cursor = v8->cursor;
    const struct v8 *layout = &cursor->layout;
    struct v8_frame *frame = &cursor->frame;
    u64 code = layout->header_code ? field(copy, header, layout->header_code) : header;
    u64 offset = frame->pc - (header - 1 + layout->header_size), shared = frame->function.address, id = 0;
    u32 kind = field(copy, code, layout->code_flags) & CODE_KIND, tier = BASELINE + kind - layout->baseline_kind;
    if (offset > (u32)field(copy, code, layout->code_size)) {
        return;
    }
    if (kind == REGEXP_KIND) {
        tier = REGEXP;
        shared = 0;
    } else if (tier == MAGLEV || tier == TURBOFAN) {
        u64 deopt = field(copy, code, layout->code_deopt);
        id = element(copy, deopt, layout->deopt_id);
        shared = element(copy, deopt, layout->deopt_shared);
        shared = layout->wrapper_shared ? field(copy, shared, layout->wrapper_shared) : shared;
    } else if (tier != BASELINE || field(copy, shared, SHARED_DATA) != code) {
        return;
    }
    if (frame->origin == INSTRUCTION_POINTER || shared == frame->function.address) {
        frame->function.address = shared;
        frame->code = (struct v8_key){code, id};
        frame->offset = offset;
        frame->tier = tier;
    }
}

// A function's own pointer to code need not be the code that runs. So this looks back from `address` for the header
// that stands before the instructions, which start on a multiple of 64.
static inline void seek(const struct v8_copy *v8, u64 address) {
    enum { LINE = 64, LINES = CHUNK_WORDS * sizeof(u64) / LINE };
    struct v8_cursor *cursor = v8->cursor;
    u64 start = address & -(u64)sizeof cursor->chunk, first = -(u64)cursor->layout.header_size % LINE / sizeof(u64);
    if ((start ^ cursor->frame.pc) >= HEAP_PAGE || read_user(v8->copy, cursor->chunk, sizeof cursor->chunk, start)) {
        return;
    }
    // A bit for each line whose word could point at a map, found without a branch for the verifier to follow.
    u64 candidates = 0;
#pragma unroll
    for (u64 line = 0; line < LINES; line++) {
        u64 word = cursor->chunk[line * (LINE / sizeof(u64)) + first];
        u64 is_other = ((word ^ 1) & 0xffff800000000007) >> 1 | ((word ^ 1) & 1);
        candidates |= (is_other - 1) >> 63 << line;
    }
    u64 lines_below = (address - start + LINE - first * sizeof(u64)) / LINE;
    candidates &= (1ULL << lines_below) - 1;
    if (!candidates) {
        push(cursor, SEEK, 0, 0, start - 1);
        return;
    }
    u64 last = 0;
#pragma unroll
    for (u64 line = 1; line < LINES; line++) {
        last += -(candidates >> line) >> 63;
    }
    u64 header = start + last * LINE + first * sizeof(u64);
    if (type_of(v8->copy, header + 1) == cursor->layout.header_type) {
        enter_code(v8, header + 1);
    } else {
        push(cursor, SEEK, 0, 0, header - 1);
    }
}

static inline void report_frame(const struct v8_copy *v8) {
    struct v8_cursor *cursor = v8->cursor;
    const struct v8 *layout = &cursor->layout;
    struct v8_frame *frame = &cursor->frame;
    if (!frame->code.address && (frame->origin == INSTRUCTION_POINTER || frame->origin == TOP_OF_STACK)) {
        return;
    }
    remember_site(cursor);
    if (frame->tier == UNPLACED && frame->fp >= cursor->sp + sizeof cursor->slots &&
        (u32)cursor->slots.bytecode_offset == 0 &&
        load_object(v8, cursor->slots.bytecode, sizeof(u64)) == layout->bytecode_type) {
        frame->tier = INTERPRETED;
        frame->offset = (cursor->slots.bytecode_offset >> 32) + 1 - layout->bytecode_bytes;
    }
    if (frame->tier < REGEXP) {
        if (frame->origin != FRAME_RECORD) {
            frame->function.id = function_id(v8, frame->function.address);
        }
        if (!frame->function.id) {
            return;
        }
        frame->code.id = frame->tier == BASELINE ? frame->function.id : frame->code.id;
        if (is_new(cursor, frame->function.address, frame->function.id)) {
            push(cursor, FUNCTION, 0, 0, frame->function.address);
        }
        if (frame->code.address && is_new(cursor, frame->code.address, frame->code.id)) {
            push(cursor, COMPILED, 0, 0, frame->code.address);
        }
    }
    put_record(v8->copy, V8_FRAME, (const u64 *)frame);
}

static long run_task(u32 round, struct v8_copy *v8) {
    struct v8_cursor *cursor = v8->cursor;
    u64 index = cursor->depth - 1;
    PIN(index);
    if (index >= MOST_TASKS) {
        return BREAK;
    }
    cursor->depth = index;
    struct v8_task task = cursor->tasks[index];
    switch (task.job) {
    case SCAN:
        scan(v8, task.subject);
        break;
    case EXAMINE:
        examine(v8, task.kind, task.number, task.subject);
        break;
    case SEEK:
        seek(v8, task.subject);
        break;
    case REPORT:
        report_frame(v8);
        break;
    case FUNCTION:
        describe_function(v8, task.subject);
        break;
    case SCRIPT:
        describe_script(v8, task.subject);
        break;
    case COMPILED:
        describe_code(v8, task.subject);
        break;
    case INLINED:
        describe_inlined(v8, task.number, task.subject);
        break;
    case STRING:
        copy_string(v8, task.subject);
        break;
    case BYTES:
        copy_bytes(v8, task.kind, task.number, task.subject);
        break;
    default:
        put_mark(v8->copy, task.kind);
    }
    return CONTINUE;
}

LOOP(run_task, v8_copy)

static inline void copy_v8_frames(const struct copy *copy, const struct v8 *layout, struct task_struct *task, u64 sp) {
    struct v8_copy v8 = {.copy = copy};
    const struct pt_regs *registers = registers_of(task);
    u64 *losses = of_this_cpu(&v8_losses), now = bpf_ktime_get_ns();
    if (!HAS_FIELD(registers->bp) || !losses || !open_v8_copy(&v8)) {
        return;
    }
    struct v8_cursor *cursor = v8.cursor;
    cursor->layout = *layout;
    cursor->sp = sp;
    cursor->top = sp + min(top_of_stack(task) - sp, size_limit);
    cursor->bp = READ(registers->bp);
    u64 salt = hash_of(READ(task->tgid), *losses, 0);
    cursor->salt = hash_of(salt, COPIES_MAY_BE_DROPPED ? now : now >> PERIOD_SHIFT, 0);
    cursor->slow_salt = hash_of(salt, now >> SOURCE_PERIOD_SHIFT, 0);
    cursor->depth = cursor->has_described = 0;
    __builtin_memset(cursor->known, 0, sizeof cursor->known);
    put(copy, V8_BEGIN, 0, now, 0);
    push(cursor, MARK, V8_END, 0, 0);
    push(cursor, SCAN, 0, 0, sp & -sizeof(u64));
    push(cursor, EXAMINE, FRAME_POINTER, 0, 0);
    push(cursor, EXAMINE, TOP_OF_STACK, NEAR_TOP, sp);
    push(cursor, EXAMINE, INSTRUCTION_POINTER, 0, READ(registers->ip));
    REPEAT(MOST_ROUNDS, run_task, &v8);
    if (cursor->has_described) {
        send(copy);
        *losses += copy->outbox->ring_is_full;
    }
}
