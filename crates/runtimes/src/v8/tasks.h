// The state of one copy of JavaScript frames.
//
// A BPF program cannot recurse, and the verifier cannot follow loops within loops. So the work is a stack of small
// tasks, which one loop runs. A task's own tasks run before those under it, and the last one pushed runs first.
#pragma once
#include "../runtime.h"

// `layout.rs` writes it. A field is an offset into the object that its name begins with, unless it is a type.
struct v8 {
    u32 first_function_type, last_function_type, shared_type, script_type, debug_info_type, scope_type;
    u32 bytecode_type, code_type, header_type;
    u32 wasm_marker, regexp_marker, regexp_kind, baseline_kind;
    u32 function_shared, shared_scope, shared_script, shared_literal;
    u32 scope_flags, scope_start, scope_locals, bytecode_positions, bytecode_bytes;
    u32 page_flags, page_is_code, page_metadata, page_area, metadata_has_flags;
    u32 header_size, header_code, code_deopt, code_positions, code_flags, code_size;
    u32 deopt_literals, deopt_id, deopt_shared, deopt_inlinings, wrapper_shared, has_translations;
};

// `parts.rs` reads these.
enum {
    V8_BEGIN = FIRST_KIND(V8),
    V8_FRAME,
    V8_SCRIPT,
    V8_FUNCTION,
    V8_CODE,
    V8_INLINED,
    V8_TEXT,
    V8_POSITIONS,
    V8_BYTECODE,
    V8_INLININGS,
    V8_SAFEPOINTS,
    V8_DEOPT_POINTS,
    V8_TRANSLATIONS,
    V8_SOURCE,
    V8_DESCRIBED,
    V8_END,
};

enum tier { UNPLACED, INTERPRETED, BASELINE, MAGLEV, TURBOFAN, REGEXP, WASM };

// What led to a frame. The last three all have the frame pointer's register, and the last has no address of code.
enum origin { FRAME_RECORD, INSTRUCTION_POINTER, TOP_OF_STACK, FRAME_POINTER };

// An object is known by its address and an id together: an address is reused, and each isolate counts its own ids.
struct v8_key {
    u64 address, id;
};

struct v8_frame {
    u64 fp, pc;
    struct v8_key function, code;
    // Into its code, or into its bytecode.
    u32 offset;
    u16 tier, origin;
};

enum { RECORD_WORDS = sizeof(struct v8_frame) / sizeof(u64) };

enum job { SCAN, PEEK, EXAMINE, SEEK, REPORT, FUNCTION, SCRIPT, COMPILED, INLINED, STRING, BYTES, MARK };

struct v8_task {
    u16 job;
    u16 kind;
    u32 number;
    u64 subject;
};

// What has been read of an object within this sample. Reads take most of a sample's time, and frames share much.
struct v8_memo {
    u64 key;
    union {
        u64 type_of_map, id_of_script, page_is_code;
        struct {
            struct v8_key shared;
            u64 data;
        } closure;
    };
};

enum memo_kind { OF_MAP, OF_SCRIPT, OF_PAGE, OF_CLOSURE };

enum { MOST_TASKS = 64, CHUNK_WORDS = 128, OBJECT_WORDS = 16, MEMOS = 128, PAGE_WORDS = PAGE / sizeof(u64) };

struct v8_registers {
    u64 pc, fp;
    // A call passes the function itself in this one.
    u64 closure;
    // Only aarch64 keeps a return address in a register.
    u64 link;
};

struct v8_cursor {
    struct v8 layout;
    struct v8_registers registers;
    u64 sp, top;
    // It takes the signature off a return address.
    u64 address_mask;
    // Part of each memo's key, so that none outlives its sample.
    u64 stamp;
    // What was described under another salt counts as new.
    u64 salt, site_salt, slow_salt;
    u32 depth, has_described;
    // The frame that is being examined, with its five fixed slots.
    struct v8_frame frame;
    struct {
        u64 bytecode_offset, bytecode, argument_count, function, context;
    } slots;
    // Its function's bytecode, or its baseline code.
    u64 function_data;
    // The hash under which its code is remembered, or 0, and whether both are known to have been described.
    u64 site, is_settled;
    // The frame pointer's register is at no function's frame, or at that of the code that is running.
    u64 has_no_caller_to_find;
    // The start of the object that was last loaded.
    u64 object[OBJECT_WORDS];
    struct v8_memo memos[MEMOS];
    u64 record[RECORD_WORDS];
    struct v8_task tasks[MOST_TASKS];
    u64 chunk[CHUNK_WORDS];
    // A copy of one page of the stack.
    u64 window_start, window[PAGE_WORDS];
};

MAP(v8_cursors, MAP_PERCPU_ARRAY, u32, struct v8_cursor, 1);

struct v8_copy {
    const struct copy *copy;
    struct v8_cursor *cursor;
};

static inline int open_v8_copy(struct v8_copy *v8) {
    v8->cursor = of_this_cpu(&v8_cursors);
    return v8->cursor != 0;
}

// Past the limit it is dropped. Only a string of many pieces gets there, and its length then shows that it lacks some.
static __attribute__((noinline)) int push(struct v8_cursor *cursor, u16 job, u16 kind, u32 number, u64 subject) {
    u64 depth = cursor->depth;
    PIN(depth);
    if (depth < MOST_TASKS) {
        cursor->tasks[depth] = (struct v8_task){job, kind, number, subject};
        cursor->depth++;
    }
    return 0;
}

// Adds a part that holds a record of the program's own.
static __attribute__((noinline)) int put_record(const struct copy *copy, u16 kind, const u64 *record) {
    struct message *message = &copy->outbox->message;
    if (message->size > FULL_MESSAGE) {
        send(copy);
    }
    u64 used = message->size;
    PIN(used);
    if (used <= FULL_MESSAGE) {
        struct part *part = (struct part *)&message->parts[used];
        *part = (struct part){.kind = kind, .size = RECORD_WORDS * sizeof(u64)};
        __builtin_memcpy(part + 1, record, RECORD_WORDS * sizeof(u64));
        message->size += sizeof *part + RECORD_WORDS * sizeof(u64);
    }
    return 0;
}
