// Describes the scripts, functions and code that frames refer to.
//
// The collector moves and frees these, and a stale read cannot be told from a good one afterwards. But those of a
// running frame are alive, so each is copied within the first sample that meets it.
#pragma once
#include "objects.h"

// Hashes of the keys that were described. A collision only costs another description.
enum { DESCRIBED_BITS = 16 };
MAP(v8_described, MAP_ARRAY, u32, u64, 1 << DESCRIBED_BITS);

enum { LONGEST_NAME = 4096, LARGEST_TABLE = 256 << 10 };

static inline u64 hash_of(u64 salt, u64 address, u64 id) {
    const u64 golden_ratio = 0x9e3779b97f4a7c15;
    u64 hash = (address ^ salt) * golden_ratio;
    return (hash ^ hash >> 32 ^ id) * golden_ratio;
}

static inline u64 *slot_of(u64 hash) {
    u32 index = hash >> (64 - DESCRIBED_BITS);
    return bpf_map_lookup_elem(&v8_described, &index);
}

static __attribute__((noinline)) int is_new_hash(struct v8_cursor *cursor, u64 hash) {
    u64 *described = slot_of(hash);
    if (!described || *described == hash) {
        return 0;
    }
    *described = hash;
    cursor->has_described = 1;
    return 1;
}

static inline int is_new(struct v8_cursor *cursor, u64 address, u64 id) {
    return is_new_hash(cursor, hash_of(cursor->salt, address, id));
}

// Zero for what is no string.
static __attribute__((noinline)) u32 string_length(const struct v8_copy *v8, u64 string) {
    u32 type = load_object(v8, string, V8_STRING_DATA);
    return type < FIRST_OTHER_TYPE ? loaded(v8->cursor, V8_STRING_LENGTH) >> 32 : 0;
}

// A part's number is the width of its characters.
static inline void copy_string(const struct v8_copy *v8, u64 string) {
    const struct copy *copy = v8->copy;
    u32 type = load_object(v8, string, V8_STRING_DATA), form = type & STRING_FORM, width = type & IS_ONE_BYTE ? 1 : 2;
    u64 length = loaded(v8->cursor, V8_STRING_LENGTH) >> 32;
    if (type >= FIRST_OTHER_TYPE || length > LONGEST_NAME) {
        return;
    }
    if (form == CONS) {
        push(v8->cursor, STRING, 0, 0, field(copy, string, V8_STRING_SECOND));
    }
    if (form == CONS || form == THIN) {
        push(v8->cursor, STRING, 0, 0, field(copy, string, V8_STRING_DATA));
        return;
    }
    u64 skipped = 0;
    if (form == SLICED) {
        skipped = small_integer(copy, string, V8_STRING_SECOND);
        string = field(copy, string, V8_STRING_DATA);
        type = type_of(v8, string);
        form = type & STRING_FORM;
        width = type & IS_ONE_BYTE ? 1 : 2;
    }
    if (form == SEQUENTIAL || (form == EXTERNAL && !(type & IS_UNCACHED))) {
        u64 data = form == SEQUENTIAL ? string - 1 + V8_STRING_DATA : field(copy, string, V8_STRING_SECOND);
        put(copy, V8_TEXT, width, data + skipped * width, length * width);
    }
}

// A part's number is how many bytes are still to come.
static inline void copy_bytes(const struct v8_copy *v8, u16 kind, u32 size, u64 address) {
    u32 piece = min(size, LARGEST_PART);
    if (put(v8->copy, kind, size - piece, address, piece) && size > piece) {
        push(v8->cursor, BYTES, kind, size - piece, address + piece);
    }
}

// `shift` is the logarithm of an element's size.
static __attribute__((noinline)) int push_array(const struct v8_copy *v8, u16 kind, u64 array, u32 data, u32 shift) {
    u64 size = is_object(array) ? (u64)small_integer(v8->copy, array, ARRAY_LENGTH) << (shift & 3) : 0;
    return size > 0 && size <= LARGEST_TABLE && push(v8->cursor, BYTES, kind, size, array - 1 + data);
}

static __attribute__((noinline)) u64 bytecode_of(const struct v8_copy *v8, u64 shared) {
    const struct v8 *layout = &v8->cursor->layout;
    u64 data = field(v8->copy, shared, SHARED_DATA);
    u32 type = type_of(v8, data);
    if (type == layout->code_type) {
        data = field(v8->copy, data, layout->code_deopt);
        type = type_of(v8, data);
    }
    // With `--interpreted-frames-native-stack`, one more object stands between them.
    if (type != layout->bytecode_type) {
        data = field(v8->copy, data, SHARED_DATA);
        type = type_of(v8, data);
    }
    return type == layout->bytecode_type ? data : 0;
}

// Only its source tells where a script's lines end. A large or external string never moves, and is read later.
static inline void push_source(const struct v8_copy *v8, u64 source, u64 length) {
    enum { LARGEST_MOVING_OBJECT = HEAP_PAGE / 2 };
    u32 type = type_of(v8, source), form = type & STRING_FORM;
    if (form == CONS || form == THIN) {
        source = field(v8->copy, source, V8_STRING_DATA);
        type = type_of(v8, source);
    }
    u64 size = type & IS_ONE_BYTE ? length : 2 * length;
    if ((type & STRING_FORM) == SEQUENTIAL && size <= LARGEST_MOVING_OBJECT && string_length(v8, source) == length) {
        push(v8->cursor, BYTES, V8_SOURCE, size, source - 1 + V8_STRING_DATA);
    }
}

static inline void describe_script(const struct v8_copy *v8, u32 id, u64 script) {
    const struct copy *copy = v8->copy;
    if (!is_new(v8->cursor, script, id)) {
        return;
    }
    u64 *record = v8->cursor->record, name = field(copy, script, SCRIPT_NAME);
    record[0] = script;
    record[1] = id;
    record[2] = string_length(v8, name);
    record[3] = field(copy, script, SCRIPT_SOURCE);
    record[4] = string_length(v8, record[3]);
    record[5] = small_integer(copy, script, SCRIPT_LINE_OFFSET);
    put_record(copy, V8_SCRIPT, record);
    push(v8->cursor, MARK, V8_DESCRIBED, 0, 0);
    if (!COPIES_MAY_BE_DROPPED && is_new_hash(v8->cursor, hash_of(v8->cursor->slow_salt, script, ~record[1]))) {
        push_source(v8, record[3], record[4]);
    }
    push(v8->cursor, STRING, 0, 0, name);
}

// A scope lists its variables first. The names of its function follow: the declared one, then one that was inferred.
static inline void describe_function(const struct v8_copy *v8, u64 shared) {
    enum { LOCAL_COUNT = 24, MOST_LISTED_NAMES = 74, HAS_NAME = 3 << 12, HAS_INFERRED_NAME = 1 << 14 };
    const struct copy *copy = v8->copy;
    const struct v8 *layout = &v8->cursor->layout;
    u64 *record = v8->cursor->record, scope = field(copy, shared, layout->shared_scope), name = 0;
    record[0] = shared;
    record[1] = function_id(v8, shared);
    if (type_of(v8, scope) != layout->scope_type) {
        // It is not compiled yet, so its frame was stale. It must be described when it does run.
        u64 *described = slot_of(hash_of(v8->cursor->salt, shared, record[1]));
        if (described) {
            *described = 0;
        }
        return;
    }
    record[2] = record[4] = 0;
    record[3] = load_script(v8, field(copy, shared, layout->shared_script));
    u32 flags = field(copy, scope, layout->scope_flags);
    if ((flags & HAS_NAME) && (flags & HAS_INFERRED_NAME)) {
        u64 locals = small_integer(copy, scope, LOCAL_COUNT);
        u64 names = layout->scope_locals + (locals + (locals > MOST_LISTED_NAMES ? 1 : locals)) * sizeof(u64);
        name = field(copy, scope, names);
        name = string_length(v8, name) ? name : field(copy, scope, names + 2 * sizeof(u64));
        record[2] = string_length(v8, name);
        record[4] = small_integer(copy, scope, layout->scope_start ? layout->scope_start : names + 3 * sizeof(u64));
    }
    put_record(copy, V8_FUNCTION, record);
    push(v8->cursor, SCRIPT, 0, record[1] >> 32, record[3]);
    push(v8->cursor, MARK, V8_DESCRIBED, 0, 0);
    push_array(v8, V8_POSITIONS, field(copy, bytecode_of(v8, shared), layout->bytecode_positions), ARRAY_DATA, 0);
    push(v8->cursor, STRING, 0, 0, name);
}

// That of the current frame.
static inline void describe_code(const struct v8_copy *v8, u64 code) {
    enum { TRANSLATIONS = 0, INLINED_COUNT = 1 };
    const struct copy *copy = v8->copy;
    struct v8_cursor *cursor = v8->cursor;
    const struct v8 *layout = &cursor->layout;
    const struct v8_frame *frame = &cursor->frame;
    u64 *record = cursor->record, deopt = field(copy, code, layout->code_deopt);
    record[0] = code;
    record[1] = frame->code.id;
    record[2] = 0;
    push(cursor, MARK, V8_DESCRIBED, 0, 0);
    if (frame->tier == BASELINE) {
        push_array(v8, V8_BYTECODE, bytecode_of(v8, frame->function.address), layout->bytecode_bytes, 0);
    } else {
        // The exits for deoptimisation end the code, and stand for no place in the source.
        record[2] = element(copy, deopt, layout->deopt_inlinings + 1) >> 32;
        push(cursor, INLINED, 0, element(copy, deopt, INLINED_COUNT) >> 32,
             element(copy, deopt, layout->deopt_literals));
        push_array(v8, V8_INLININGS, element(copy, deopt, layout->deopt_inlinings), ARRAY_DATA, 0);
    }
    if (frame->tier == MAGLEV && layout->has_translations) {
        u64 sizes = field(copy, code, layout->code_size);
        push(cursor, BYTES, V8_SAFEPOINTS, min(sizes >> 32, LARGEST_TABLE), frame->pc - frame->offset + (u32)sizes);
        push_array(v8, V8_DEOPT_POINTS, deopt, ARRAY_DATA, 3);
        push_array(v8, V8_TRANSLATIONS, element(copy, deopt, TRANSLATIONS), ARRAY_DATA, 0);
    }
    push_array(v8, V8_POSITIONS, field(copy, code, layout->code_positions), ARRAY_DATA, 0);
    put_record(copy, V8_CODE, record);
}

// The functions that are inlined into some code are its first literals, which are weak references.
static inline void describe_inlined(const struct v8_copy *v8, u32 count, u64 literals) {
    enum { IS_WEAK = 2, MOST_INLINED = 1024 };
    u64 *record = v8->cursor->record;
    if (count == 0 || count > MOST_INLINED) {
        return;
    }
    push(v8->cursor, INLINED, 0, count - 1, literals);
    record[0] = element(v8->copy, literals, count - 1) & ~(u64)IS_WEAK;
    record[1] = function_id(v8, record[0]);
    record[2] = count - 1;
    record[3] = record[1] || type_of(v8, record[0]) == v8->cursor->layout.shared_type;
    put_record(v8->copy, V8_INLINED, record);
    if (record[1] && is_new(v8->cursor, record[0], record[1])) {
        push(v8->cursor, FUNCTION, 0, 0, record[0]);
    }
}
