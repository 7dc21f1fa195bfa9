// What the runtimes share whose frames are named in full within each sample. `frame_list.rs` reads these parts.
//
// Functions are freed or moved between samples, so nothing is remembered by address from one to the next.
//
// The verifier allows calls eight deep. A loop takes four of those and `put` two, so the rest is inlined into two.
#pragma once
#include "runtime.h"

enum list_kind {
    // A key for a function, and its first line. The next three describe it, and are empty if they repeat a text.
    LIST_FUNCTION,
    LIST_NAME,
    // Its number is the character that joins it to the name.
    LIST_CLASS,
    LIST_FILE,
    // A function's key, and a line or 0. It has called the frame before it.
    LIST_FRAME,
    // The same, in a row that goes the other way.
    LIST_REVERSED_FRAME,
    LIST_UNKNOWN_FRAME,
    // A call of the evaluator began with the last frame.
    LIST_ENTRY,
    // There are more frames than are copied.
    LIST_CUT,
    // In place of a name whose page is not in memory: its address and its length.
    LIST_ABSENT_NAME,
};

enum { LONGEST_LIST = 4096, LONGEST_LISTED_TEXT = 4096, LIST_MEMORY = 32 };

// What this sample has copied already. Each read of the process takes about as long as a hundred instructions.
struct described {
    struct {
        u64 functions[LIST_MEMORY], owners[LIST_MEMORY];
    } keys;
    // The class's name or the file's path that each owner led to. Its address is 0 if it has none.
    struct text {
        u64 address;
        u32 number;
    } texts[LIST_MEMORY];
};

static inline void forget_described(struct described *described) {
    __builtin_memset(&described->keys, 0, sizeof described->keys);
}

static inline u64 place_of_key(u64 key) { return ((key >> 3) ^ (key >> 8)) % LIST_MEMORY; }

static inline u64 *slot_of_key(struct described *described, u64 key) {
    return &described->keys.functions[place_of_key(key)];
}

// Says whether this owner is known.
static inline __attribute__((always_inline)) int repeat_text(const struct copy *copy, struct described *described,
                                                             u16 kind, u64 owner) {
    const struct text *text = &described->texts[place_of_key(owner)];
    if (!owner || described->keys.owners[place_of_key(owner)] != owner) {
        return 0;
    }
    if (text->address) {
        put(copy, kind, text->number, text->address, 0);
    }
    return 1;
}

static inline void remember_text(struct described *described, u64 owner, u64 address, u32 number) {
    described->keys.owners[place_of_key(owner)] = owner;
    described->texts[place_of_key(owner)] = (struct text){address, number};
}

// Gives the address, or 0 if it cannot be read.
static inline u64 put_text(const struct copy *copy, u16 kind, u32 number, u64 address, u64 size) {
    return size <= LONGEST_LISTED_TEXT && put(copy, kind, number, address, size) ? address : 0;
}

// A field of a structure that has been read whole into an array of words.
#define FIELD(words, offset) (words)[(offset) / sizeof(u64) % (sizeof(words) / sizeof(u64))]
