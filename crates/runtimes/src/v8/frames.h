// Finds the JavaScript frames on the current thread's stack, and says which function and which code each one runs.
//
// Native code may have put anything in the frame pointer, so this follows no chain. It takes every word on the stack
// that points at what looks like a frame. Some of those are stale, and the native walk later says which are real.
#pragma once
#include "describe.h"
#include "window.h"

// Everything is described anew every 2^33 ns, which mends a lost sample and lets prof forget what is not. Code can be
// replaced unseen, so the code at an address is looked for sooner.
enum { PERIOD_SHIFT = 33, SITE_PERIOD_SHIFT = 31, SOURCE_PERIOD_SHIFT = 36, MOST_ROUNDS = 16384 };
// How many words a builtin that has no frame may have pushed over its return address.
enum { NEAR_TOP = 16 };

// How often a full ring has taken descriptions with it.
MAP(v8_losses, MAP_ARRAY, u32, u64, 1);

// The code that a return address was found in, for as long as its function keeps its key and the salt holds.
struct v8_site {
    // It covers the other fields too, since another CPU may be writing them.
    u64 check;
    struct v8_key code;
    u32 offset;
    u16 tier, is_settled;
};

enum { SITE_BITS = 13 };
MAP(v8_sites, MAP_ARRAY, u32, struct v8_site, 1 << SITE_BITS);

static inline struct v8_site *site_of(const struct v8_cursor *cursor) {
    u32 index = cursor->site >> (64 - SITE_BITS);
    return bpf_map_lookup_elem(&v8_sites, &index);
}

static inline u64 check_of(const struct v8_cursor *cursor) {
    const struct v8_frame *frame = &cursor->frame;
    u64 code = hash_of(cursor->site, frame->code.address, frame->code.id);
    return hash_of(code, frame->offset, cursor->is_settled << 16 | frame->tier);
}

static __attribute__((noinline)) int recall_site(struct v8_cursor *cursor) {
    struct v8_frame *frame = &cursor->frame;
    cursor->site = hash_of(hash_of(cursor->site_salt, frame->function.address, frame->function.id), frame->pc, 0);
    const volatile struct v8_site *site = site_of(cursor);
    if (!site) {
        return 0;
    }
    frame->code = (struct v8_key){site->code.address, site->code.id};
    frame->offset = site->offset;
    frame->tier = site->tier;
    cursor->is_settled = site->is_settled;
    if (site->check == check_of(cursor)) {
        return 1;
    }
    frame->code = (struct v8_key){0, 0};
    frame->offset = 0;
    frame->tier = UNPLACED;
    cursor->is_settled = 0;
    return 0;
}

static __attribute__((noinline)) int remember_site(const struct v8_cursor *cursor) {
    const struct v8_frame *frame = &cursor->frame;
    struct v8_site *site = cursor->site ? site_of(cursor) : 0;
    if (site) {
        *site = (struct v8_site){check_of(cursor), frame->code, frame->offset, frame->tier, cursor->is_settled};
    }
    return 0;
}

// Gives the current frame, whose slots have been read, its function. That has no id if it is a builtin.
static __attribute__((noinline)) int find_function(const struct v8_copy *v8) {
    struct v8_cursor *cursor = v8->cursor;
    const struct v8 *layout = &cursor->layout;
    u64 key = memo_key(cursor, OF_CLOSURE, cursor->slots.function);
    struct v8_memo *memo = memo_at(cursor, key);
    if (memo->key != key) {
        u32 type = load_object(v8, cursor->slots.function, layout->function_shared + sizeof(u64));
        int is_function = type >= layout->first_function_type && type <= layout->last_function_type;
        u64 shared = is_function ? loaded(cursor, layout->function_shared) : 0;
        memo->closure.shared = (struct v8_key){shared, function_id(v8, shared)};
        memo->closure.data = cursor->function_data;
        memo->key = key;
    }
    cursor->frame.function = memo->closure.shared;
    cursor->function_data = memo->closure.data;
    return 0;
}

// Has the next word from `address` on that points further up the stack examined, as a saved frame pointer.
static inline void scan(const struct v8_copy *v8, u64 address) {
    enum { WORDS = 32 };
    struct v8_cursor *cursor = v8->cursor;
    u64 size = min(PAGE - address % PAGE, WORDS * sizeof(u64)), passed = 0, room = cursor->top - address;
    if (address >= cursor->top) {
        return;
    }
    if (!is_in_window(cursor, address) && !move_window(v8, address)) {
        push(cursor, SCAN, 0, 0, (address | (PAGE - 1)) + 1);
        return;
    }
#pragma nounroll
    for (; passed < WORDS && in_window(cursor, address + passed * sizeof(u64)) - address >= room; passed++) {
    }
    // The index goes through memory, so that the verifier follows what comes next only once.
    *(volatile u64 *)&cursor->record[0] = passed * sizeof(u64);
    u64 found = *(volatile u64 *)&cursor->record[0];
    push(cursor, SCAN, 0, 0, address + min(found + sizeof(u64), size));
    if (found >= size) {
        return;
    }
    u64 fp = in_window(cursor, address + found), pc = return_address_at(v8, address + found + sizeof(u64));
    if (pc && read_slots(v8, fp) != OTHER_FRAME) {
        cursor->frame.fp = fp;
        push(cursor, EXAMINE, FRAME_RECORD, 0, pc);
    }
}

// A builtin that has no frame stands in its caller's, and has its return address in the link register, or near
// the top of the stack.
static inline void peek(const struct v8_copy *v8, u32 more, u64 address) {
    struct v8_cursor *cursor = v8->cursor;
    if (cursor->has_no_caller_to_find) {
        return;
    }
    if (more > 0 && address + sizeof(u64) < cursor->registers.fp) {
        push(cursor, PEEK, 0, more - 1, address + sizeof(u64));
    }
    u64 link = cursor->registers.link, pc = link ? link & cursor->address_mask : return_address_at(v8, address);
    if (pc && is_heap_code(v8, pc)) {
        push(cursor, EXAMINE, TOP_OF_STACK, 0, pc);
    }
}

// The scan has read the slots of a frame record's frame. Those of the frame pointer's register are read here.
static inline void examine(const struct v8_copy *v8, u16 origin, u64 pc) {
    struct v8_cursor *cursor = v8->cursor;
    struct v8_frame *frame = &cursor->frame;
    u64 fp = origin == FRAME_RECORD ? frame->fp : cursor->registers.fp;
    *frame = (struct v8_frame){.fp = fp, .pc = pc, .origin = origin};
    cursor->site = cursor->is_settled = 0;
    u32 kind = origin == FRAME_RECORD ? kind_of_frame(cursor) : read_slots(v8, fp);
    if (kind == FUNCTION_FRAME) {
        find_function(v8);
    } else if (kind != OTHER_FRAME) {
        frame->tier = kind == WASM_FRAME ? WASM : REGEXP;
    }
    int has_code = frame->function.id != 0;
    if (origin == INSTRUCTION_POINTER) {
        cursor->has_no_caller_to_find = !has_code;
        has_code = 1;
    }
    if (has_code || frame->tier != UNPLACED) {
        push(cursor, REPORT, 0, 0, 0);
    }
    if (has_code && origin != FRAME_POINTER && !(origin == FRAME_RECORD && recall_site(cursor)) &&
        is_heap_code(v8, pc)) {
        push(cursor, SEEK, 0, 0, pc - 1);
    }
}

// Fills in the frame from the code around its address. The leaf may have no frame of its own yet, so its code tells
// its function. Any other address must be in code of the frame's function.
static inline void enter_code(const struct v8_copy *v8, u64 header) {
    enum { CODE_KIND = 15 };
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
    if (kind == layout->regexp_kind) {
        tier = REGEXP;
        shared = 0;
    } else if (tier == MAGLEV || tier == TURBOFAN) {
        u64 deopt = field(copy, code, layout->code_deopt);
        id = element(copy, deopt, layout->deopt_id);
        shared = element(copy, deopt, layout->deopt_shared);
        shared = layout->wrapper_shared ? field(copy, shared, layout->wrapper_shared) : shared;
    } else if (tier != BASELINE) {
        return;
    } else if (field(copy, shared, SHARED_DATA) != code) {
        // Baseline code does not point at its function. Until it has a frame, a register does.
        shared = field(copy, cursor->registers.closure, layout->function_shared);
        if (field(copy, shared, SHARED_DATA) != code) {
            return;
        }
    }
    if (frame->origin == INSTRUCTION_POINTER || shared == frame->function.address) {
        cursor->has_no_caller_to_find |= shared == frame->function.address;
        frame->function.address = shared;
        frame->code = (struct v8_key){code, id};
        frame->offset = offset;
        frame->tier = tier;
    }
}

// A function's own pointer to code need not be the code that runs. So this looks back from `address` for the header
// that stands before the instructions, which start on a multiple of 32, or on x86-64 of 64.
static inline void seek(const struct v8_copy *v8, u64 address) {
    enum { LINE = 32, LINES = CHUNK_WORDS * sizeof(u64) / LINE };
    struct v8_cursor *cursor = v8->cursor;
    u64 start = address & -(u64)sizeof cursor->chunk, first = -(u64)cursor->layout.header_size % LINE / sizeof(u64);
    if ((start ^ cursor->frame.pc) >= HEAP_PAGE || read_user(v8->copy, cursor->chunk, sizeof cursor->chunk, start)) {
        return;
    }
    // A bit for each line whose word could point at a map, found without a branch for the verifier to follow.
    u64 candidates = 0;
#pragma unroll
    for (u64 line = 0; line < LINES; line++) {
        u64 word = *(volatile u64 *)&cursor->chunk[line * (LINE / sizeof(u64)) + first];
        u64 is_other = ((word ^ 1) & (~0ULL << ADDRESS_BITS | 7)) >> 1 | ((word ^ 1) & 1);
        candidates |= (is_other - 1) >> 63 << line;
        // Otherwise all the words are loaded first, and take more stack than old kernels allow.
        PIN(candidates);
    }
    u64 lines_below = (address - start + LINE - first * sizeof(u64)) / LINE;
    candidates &= (1ULL << lines_below) - 1;
    if (!candidates) {
        push(cursor, SEEK, 0, 0, start - 1);
        return;
    }
    u64 last = 0;
#pragma unroll
    for (u64 step = LINES / 2; step > 0; step /= 2) {
        last += (-(candidates >> (last + step)) >> 63) * step;
    }
    u64 header = start + last * LINE + first * sizeof(u64);
    if (type_of(v8, header + 1) == cursor->layout.header_type) {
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
    if (frame->tier < REGEXP && !cursor->is_settled) {
        if (frame->origin == INSTRUCTION_POINTER) {
            frame->function.id = function_id(v8, frame->function.address);
        }
        if (!frame->function.id) {
            return;
        }
        frame->code.id = frame->tier == BASELINE ? frame->function.id : frame->code.id;
        cursor->is_settled = 1;
        if (is_new(cursor, frame->function.address, frame->function.id)) {
            cursor->is_settled = 0;
            push(cursor, FUNCTION, 0, 0, frame->function.address);
        }
        if (frame->code.address && is_new(cursor, frame->code.address, frame->code.id)) {
            cursor->is_settled = 0;
            push(cursor, COMPILED, 0, 0, frame->code.address);
        }
        remember_site(cursor);
    }
    if (frame->tier == UNPLACED && frame->fp >= cursor->sp + sizeof cursor->slots &&
        (u32)cursor->slots.bytecode_offset == 0 &&
        (cursor->slots.bytecode == cursor->function_data ||
         type_of(v8, cursor->slots.bytecode) == layout->bytecode_type)) {
        frame->tier = INTERPRETED;
        frame->offset = (cursor->slots.bytecode_offset >> 32) + 1 - layout->bytecode_bytes;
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
    case PEEK:
        peek(v8, task.number, task.subject);
        break;
    case EXAMINE:
        examine(v8, task.kind, task.subject);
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
        describe_script(v8, task.number, task.subject);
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
    u64 *losses = of_this_cpu(&v8_losses), now = bpf_ktime_get_ns();
    if (!losses || !open_v8_copy(&v8)) {
        return;
    }
    struct v8_cursor *cursor = v8.cursor;
    cursor->layout = *layout;
    cursor->sp = sp;
    cursor->top = sp + min(top_of_stack(task) - sp, size_limit);
    cursor->registers = v8_registers_of(task);
    cursor->address_mask = address_mask_of(task);
    cursor->window_start = NO_WINDOW;
    cursor->stamp = hash_of(now, sp, 0);
    u64 salt = hash_of(READ(task->tgid), *losses, 0);
    cursor->salt = hash_of(salt, COPIES_MAY_BE_DROPPED ? now : now >> PERIOD_SHIFT, 0);
    cursor->site_salt = hash_of(cursor->salt, now >> SITE_PERIOD_SHIFT, 0);
    cursor->slow_salt = hash_of(salt, now >> SOURCE_PERIOD_SHIFT, 0);
    cursor->depth = cursor->has_described = 0;
    move_window(&v8, sp);
    put(copy, V8_BEGIN, 0, now, 0);
    push(cursor, MARK, V8_END, 0, 0);
    push(cursor, SCAN, 0, 0, sp & -sizeof(u64));
    push(cursor, EXAMINE, FRAME_POINTER, 0, 0);
    push(cursor, PEEK, 0, cursor->registers.link ? 0 : NEAR_TOP, sp);
    push(cursor, EXAMINE, INSTRUCTION_POINTER, 0, cursor->registers.pc);
    REPEAT(MOST_ROUNDS, run_task, &v8);
    if (cursor->has_described) {
        send(copy);
        *losses += copy->outbox->ring_is_full;
    }
}
