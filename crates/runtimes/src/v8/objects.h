// Reads V8's heap. A pointer to an object has its lowest bit set, and a small integer is the high half of a word.
#pragma once
#include "tasks.h"

// The same in every version.
enum { MAP_TYPE = 12, ARRAY_LENGTH = 8, ARRAY_DATA = 16, SHARED_DATA = 8, DEBUG_INFO_SCRIPT = 24 };
enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24, SCRIPT_ID = 64 };
enum { V8_STRING_LENGTH = 12, V8_STRING_DATA = 16, V8_STRING_SECOND = 24 };

// A string's type says how it is kept.
enum { FIRST_OTHER_TYPE = 128, STRING_FORM = 7, IS_ONE_BYTE = 8, IS_UNCACHED = 16 };
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { NO_TYPE = 0x10000, HEAP_PAGE = 256 << 10 };

// aarch64 has one bit more than x86-64.
enum { ADDRESS_BITS = 48 };

static inline int is_object(u64 word) { return (word & 7) == 1 && word >> ADDRESS_BITS == 0 && word >> 16 != 0; }

// Zero if it cannot be read.
static __attribute__((noinline)) u64 field(const struct copy *copy, u64 object, u64 offset) {
    return user_word(copy, object - 1 + offset);
}

static inline u32 small_integer(const struct copy *copy, u64 object, u64 offset) {
    return field(copy, object, offset) >> 32;
}

static inline u64 element(const struct copy *copy, u64 array, u64 index) {
    return field(copy, array, ARRAY_DATA + index * sizeof(u64));
}

static inline u64 memo_key(const struct v8_cursor *cursor, u64 kind, u64 address) {
    return cursor->stamp ^ kind << ADDRESS_BITS ^ address;
}

// It holds what is wanted only if it has this key.
static inline struct v8_memo *memo_at(struct v8_cursor *cursor, u64 key) {
    return &cursor->memos[(key >> 3 ^ key >> 10 ^ key >> 18) % MEMOS];
}

// `map` is an object's first word.
static inline __attribute__((always_inline)) u32 type_by_map(const struct v8_copy *v8, u64 map) {
    // An object that the collector is moving has its new address here, and the rest of its fields as they were.
    if (is_object(map + 1)) {
        map = user_word(v8->copy, map);
    }
    if (!is_object(map)) {
        return NO_TYPE;
    }
    u64 key = memo_key(v8->cursor, OF_MAP, map);
    struct v8_memo *memo = memo_at(v8->cursor, key);
    if (memo->key != key) {
        memo->key = key;
        memo->type_of_map = (u16)user_word(v8->copy, map - 1 + MAP_TYPE);
    }
    return memo->type_of_map;
}

static __attribute__((noinline)) u32 type_of(const struct v8_copy *v8, u64 object) {
    return is_object(object) ? type_by_map(v8, user_word(v8->copy, object - 1)) : NO_TYPE;
}

// Reads the start of an object at once, and gives its type.
static __attribute__((noinline)) u32 load_object(const struct v8_copy *v8, u64 object, u64 size) {
    struct v8_cursor *cursor = v8->cursor;
    PIN(size);
    if (!is_object(object) || size > sizeof cursor->object || read_user(v8->copy, cursor->object, size, object - 1)) {
        return NO_TYPE;
    }
    return type_by_map(v8, cursor->object[0]);
}

// The word that holds this offset into it.
static inline u64 loaded(const struct v8_cursor *cursor, u32 offset) {
    return cursor->object[offset / sizeof(u64) % OBJECT_WORDS];
}

// Loads the script that a function points at, and gives its address. A builtin has none.
static inline __attribute__((always_inline)) u64 load_script(const struct v8_copy *v8, u64 script) {
    const struct v8 *layout = &v8->cursor->layout;
    u32 type = load_object(v8, script, SCRIPT_ID + sizeof(u64));
    if (type == layout->debug_info_type) {
        script = loaded(v8->cursor, DEBUG_INFO_SCRIPT);
        type = load_object(v8, script, SCRIPT_ID + sizeof(u64));
    }
    return type == layout->script_type ? script : 0;
}

// The ids of its script and of its place in that script, or 0 if it is no function with a source.
static __attribute__((noinline)) u64 function_id(const struct v8_copy *v8, u64 shared) {
    struct v8_cursor *cursor = v8->cursor;
    const struct v8 *layout = &cursor->layout;
    if (load_object(v8, shared, layout->shared_literal + sizeof(u32)) != layout->shared_type) {
        return 0;
    }
    cursor->function_data = loaded(cursor, SHARED_DATA);
    u64 literal = loaded(cursor, layout->shared_literal) >> 32, script = loaded(cursor, layout->shared_script);
    u64 key = memo_key(cursor, OF_SCRIPT, script);
    struct v8_memo *memo = memo_at(cursor, key);
    if (memo->key != key) {
        memo->id_of_script = load_script(v8, script) ? loaded(cursor, SCRIPT_ID) : 0;
        memo->key = key;
    }
    return memo->id_of_script ? memo->id_of_script | literal : 0;
}

// Whether an address is in one of the heap's pages of code, each of which says so in its header.
static __attribute__((noinline)) int is_heap_code(const struct v8_copy *v8, u64 address) {
    const struct copy *copy = v8->copy;
    const struct v8 *layout = &v8->cursor->layout;
    u64 page = address & -(u64)HEAP_PAGE, key = memo_key(v8->cursor, OF_PAGE, page);
    struct v8_memo *memo = memo_at(v8->cursor, key);
    if (memo->key != key) {
        memo->key = key;
        u64 metadata = layout->page_metadata ? user_word(copy, page + layout->page_metadata) : page;
        u64 flags = (layout->metadata_has_flags ? metadata : page) + layout->page_flags;
        memo->page_is_code = metadata >> ADDRESS_BITS == 0 && metadata >> 16 != 0 && metadata % sizeof(u64) == 0 &&
                             user_word(copy, flags) >> layout->page_is_code & 1 &&
                             user_word(copy, metadata + layout->page_area) - page < HEAP_PAGE;
    }
    return (int)memo->page_is_code;
}
