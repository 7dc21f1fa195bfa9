// Reads V8's heap. A pointer to an object has its lowest bit set, and a small integer is the high half of a word.
#pragma once
#include "../runtime.h"

// `layout.rs` writes it. A field is an offset into the object that its name begins with, unless it is a type.
struct v8 {
    u32 first_function_type, last_function_type, shared_type, script_type, debug_info_type, scope_type;
    u32 bytecode_type, code_type, header_type;
    u32 wasm_marker, regexp_marker, baseline_kind;
    u32 function_shared, shared_scope, shared_script, shared_literal;
    u32 scope_flags, scope_start, scope_locals, bytecode_positions, bytecode_bytes;
    u32 page_flags, page_is_code, page_metadata, page_area;
    u32 header_size, header_code, code_deopt, code_positions, code_flags, code_size;
    u32 deopt_literals, deopt_id, deopt_shared, deopt_inlinings, wrapper_shared, has_translations;
};

// The same in every version.
enum { MAP_TYPE = 12, ARRAY_LENGTH = 8, ARRAY_DATA = 16, SHARED_DATA = 8, DEBUG_INFO_SCRIPT = 24 };
enum { SCRIPT_SOURCE = 8, SCRIPT_NAME = 16, SCRIPT_LINE_OFFSET = 24, SCRIPT_ID = 64 };
enum { V8_STRING_LENGTH = 12, V8_STRING_DATA = 16, V8_STRING_SECOND = 24 };

// A string's type says how it is kept.
enum { FIRST_OTHER_TYPE = 128, STRING_FORM = 7, IS_ONE_BYTE = 8, IS_UNCACHED = 16 };
enum { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };
enum { NO_TYPE = 0x10000, HEAP_PAGE = 256 << 10 };

static inline int is_object(u64 word) { return (word & 7) == 1 && word >> 47 == 0 && word >> 16 != 0; }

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

static __attribute__((noinline)) u32 type_of(const struct copy *copy, u64 object) {
    if (!is_object(object)) {
        return NO_TYPE;
    }
    u64 map = user_word(copy, object - 1);
    // An object that the collector is moving has its new address here, and the rest of its fields as they were.
    if (is_object(map + 1)) {
        map = user_word(copy, map);
    }
    return is_object(map) ? (u16)user_word(copy, map - 1 + MAP_TYPE) : NO_TYPE;
}

// Zero for a builtin, which has none.
static __attribute__((noinline)) u64 script_of(const struct copy *copy, const struct v8 *layout, u64 shared) {
    u64 script = field(copy, shared, layout->shared_script);
    u32 type = type_of(copy, script);
    if (type == layout->debug_info_type) {
        script = field(copy, script, DEBUG_INFO_SCRIPT);
        type = type_of(copy, script);
    }
    return type == layout->script_type ? script : 0;
}

// Whether an address is in one of the heap's pages of code, each of which begins by saying so.
static __attribute__((noinline)) int is_heap_code(const struct copy *copy, const struct v8 *layout, u64 address) {
    enum { LARGEST_PAGE_HEADER = 64 << 10 };
    u64 page = address & -(u64)HEAP_PAGE;
    if (address >> 47 != 0 || address >> 20 == 0 ||
        !(user_word(copy, page + layout->page_flags) >> layout->page_is_code & 1)) {
        return 0;
    }
    u64 metadata = layout->page_metadata ? user_word(copy, page + layout->page_metadata) : page;
    return metadata >> 47 == 0 && user_word(copy, metadata + layout->page_area) - page < LARGEST_PAGE_HEADER;
}
