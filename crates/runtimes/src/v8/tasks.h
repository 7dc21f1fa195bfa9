// The state of one copy of JavaScript frames.
//
// A BPF program cannot recurse, and the verifier cannot follow loops within loops. So the work is a stack of small
// tasks, which one loop runs. A task's own tasks run before those under it, and the last one pushed runs first.
#pragma once
#include "objects.h"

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

enum job { SCAN, EXAMINE, SEEK, REPORT, FUNCTION, SCRIPT, COMPILED, INLINED, STRING, BYTES, MARK };

struct v8_task {
    u16 job;
    u16 kind;
    u32 number;
    u64 subject;
};

enum { MOST_TASKS = 64, CHUNK_WORDS = 128, OBJECT_WORDS = 16, KNOWN_MAPS = 16 };

struct v8_cursor {
    struct v8 layout;
    u64 sp, top, bp;
    // What was described under another salt counts as new.
    u64 salt, slow_salt;
    u32 depth, has_described;
    // The frame that is being examined, with its five fixed slots.
    struct v8_frame frame;
    struct {
        u64 bytecode_offset, bytecode, argument_count, function, context;
    } slots;
    // The hash under which its code is to be remembered, or 0.
    u64 site;
    // The start of the object that was last loaded.
    u64 object[OBJECT_WORDS];
    // The types of the maps that this sample has met.
    struct {
        u64 map, type;
    } known[KNOWN_MAPS];
    u64 record[RECORD_WORDS];
    struct v8_task tasks[MOST_TASKS];
    u64 chunk[CHUNK_WORDS];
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

// Reads the start of an object, and gives its type. Reads cost most of a frame's time, and this mostly takes one.
static __attribute__((noinline)) u32 load_object(const struct v8_copy *v8, u64 object, u64 size) {
    struct v8_cursor *cursor = v8->cursor;
    PIN(size);
    if (!is_object(object) || size > sizeof cursor->object || read_user(v8->copy, cursor->object, size, object - 1)) {
        return NO_TYPE;
    }
    u64 map = cursor->object[0], index = (map >> 3 ^ map >> 7) % KNOWN_MAPS;
    if (cursor->known[index].map != map || !is_object(map)) {
        cursor->known[index].map = map;
        cursor->known[index].type = type_of(v8->copy, object);
    }
    return cursor->known[index].type;
}

// The word that holds this offset into it.
static inline u64 loaded(const struct v8_cursor *cursor, u32 offset) {
    return cursor->object[offset / sizeof(u64) % OBJECT_WORDS];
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
