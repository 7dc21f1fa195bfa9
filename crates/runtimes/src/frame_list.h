// What the runtimes share whose frames are named in full within each sample. `frame_list.rs` reads these parts.
//
// Functions are freed or moved between samples, so nothing is remembered by address from one to the next.
//
// The verifier allows calls eight deep. A loop takes four of those and `put` two, so the rest is inlined into two.
#pragma once
#include "runtime.h"

enum list_kind {
    // A key for a function, and its first line. The next three describe it.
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

// The functions that this sample has described already.
struct described {
    u64 keys[LIST_MEMORY];
};

static inline u64 *slot_of_key(struct described *described, u64 key) {
    return &described->keys[((key >> 4) ^ (key >> 9)) % LIST_MEMORY];
}

static inline int put_text(const struct copy *copy, u16 kind, u32 number, u64 address, u64 size) {
    return size <= LONGEST_LISTED_TEXT && put(copy, kind, number, address, size);
}
