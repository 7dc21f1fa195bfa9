// Reads Ruby's strings, arrays, symbols and classes. The collector may be moving one, which then has another type.
#pragma once
#include "../frame_list.h"
#include "constants.h"

#define RUBY_PART(kind) (FIRST_KIND(RUBY) + (kind))

// Where things are in one process. `layout.rs` says what each offset means.
struct ruby {
    // The variable that holds the names of all symbols, or 0.
    u64 symbols;
    // Thread-local variables lie below the thread pointer on x86-64, and above it on aarch64.
    u64 thread_local_step;
    u32 version, thread_context, frame_size, body_lines, last_operator, class_name, class_is_singleton, singleton_owner;
};

struct ruby_cursor {
    struct ruby layout;
    u64 main_thread_pointer, context_distance, has_context;
    u64 frame, end;
    struct described described;
};

MAP(ruby_cursors, MAP_PERCPU_ARRAY, u32, struct ruby_cursor, 1);

struct ruby_copy {
    const struct copy *copy;
    struct ruby_cursor *cursor;
};

static inline int open_ruby_copy(struct ruby_copy *ruby) {
    ruby->cursor = of_this_cpu(&ruby_cursors);
    return ruby->cursor != 0;
}

static inline int is_ruby_3_1(const struct ruby_copy *ruby) { return ruby->cursor->layout.version == 31; }

// `nil` and its like are small numbers, and a read that faults is slow.
static inline __attribute__((always_inline)) u64 flags_of(const struct copy *copy, u64 object) {
    return object < PAGE ? 0 : user_word(copy, object);
}

static inline int has_type(const struct copy *copy, u64 object, u64 type) {
    return (flags_of(copy, object) & RUBY_TYPE_MASK) == type;
}

static inline int is_internal(const struct copy *copy, u64 object, u64 kind) {
    enum { MASK = 15 << RUBY_INTERNAL_SHIFT | RUBY_TYPE_MASK };
    return (flags_of(copy, object) & MASK) == (kind << RUBY_INTERNAL_SHIFT | RUBY_INTERNAL);
}

// The caller knows that the array is long enough.
static __attribute__((noinline)) u64 ruby_element(const struct copy *copy, u64 array, u64 index) {
    u64 flags = flags_of(copy, array);
    if ((flags & RUBY_TYPE_MASK) != RUBY_ARRAY) {
        return 0;
    }
    u64 first =
        flags & RUBY_ARRAY_IS_EMBEDDED ? array + RUBY_ARRAY_EMBEDDED : user_word(copy, array + RUBY_ARRAY_ELEMENTS);
    return user_word(copy, first + index * sizeof(u64));
}

static __attribute__((noinline)) int put_ruby_string(struct ruby_copy *ruby, u16 kind, u32 number, u64 string) {
    const struct copy *copy = ruby->copy;
    u64 flags = flags_of(copy, string), text = string + RUBY_STRING_TEXT;
    if ((flags & RUBY_TYPE_MASK) != RUBY_STRING) {
        return 0;
    }
    u64 length = user_word(copy, string + RUBY_STRING_LENGTH);
    if (flags & RUBY_STRING_IS_APART) {
        text = user_word(copy, text);
    } else if (is_ruby_3_1(ruby)) {
        // It has the length among its flags, and the text in its place.
        text = string + RUBY_STRING_LENGTH;
        length = (flags >> 14) & 31;
    }
    // A forked child has not touched the page of a literal such as `<main>`, but the file has that too.
    return put_text(copy, kind, number, text, length) ||
           (kind == RUBY_PART(LIST_NAME) && put(copy, RUBY_PART(LIST_ABSENT_NAME), length, text, 0));
}

// The table has pages, which hold a string and a symbol for each id. The low bits of most ids say what they name.
static inline __attribute__((always_inline)) u64 name_of_id(struct ruby_copy *ruby, u64 id) {
    enum { SCOPE_BITS = 4, IDS_OF_A_PAGE = 512 };
    const struct ruby *layout = &ruby->cursor->layout;
    u64 serial = id > layout->last_operator ? id >> SCOPE_BITS : id;
    u64 page = ruby_element(ruby->copy, flags_of(ruby->copy, layout->symbols), serial / IDS_OF_A_PAGE);
    return ruby_element(ruby->copy, page, serial % IDS_OF_A_PAGE * 2);
}

// 3.1 keeps a class's name and a singleton's owner as hidden instance variables, which nearly always come first.
// `initials` are the first eight characters of the variable's name.
static __attribute__((noinline)) u64 first_variable(struct ruby_copy *ruby, u64 class, u64 initials) {
    enum { EXTENSION = 24, VARIABLES = 8, ENTRIES = 48, KEY = 8, VALUE = 16 };
    const struct copy *copy = ruby->copy;
    u64 table = user_word(copy, user_word(copy, class + EXTENSION) + VARIABLES);
    u64 entry = table ? user_word(copy, table + ENTRIES) : 0;
    u64 name = entry ? name_of_id(ruby, user_word(copy, entry + KEY)) : 0;
    u64 text = flags_of(copy, name) & RUBY_STRING_IS_APART ? user_word(copy, name + RUBY_STRING_TEXT)
                                                           : name + RUBY_STRING_LENGTH;
    return name && user_word(copy, text) == initials ? user_word(copy, entry + VALUE) : 0;
}

// The lowest bit is set for a singleton. An anonymous class, and the singleton of what is no class, give no string.
static __attribute__((noinline)) u64 name_of_class(struct ruby_copy *ruby, u64 class) {
    const u64 attached = 0x6863617474615f5f, classpath = 0x707373616c635f5f;
    const struct copy *copy = ruby->copy;
    const struct ruby *layout = &ruby->cursor->layout;
    if (!layout->class_name && !is_ruby_3_1(ruby)) {
        return 0;
    }
    u64 flags = flags_of(copy, class), is_singleton = 0;
    if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS && (flags & layout->class_is_singleton)) {
        is_singleton = 1;
        class = layout->class_name ? user_word(copy, class + layout->singleton_owner)
                                   : first_variable(ruby, class, attached);
        flags = flags_of(copy, class);
    }
    if ((flags & RUBY_TYPE_MASK) != RUBY_CLASS && (flags & RUBY_TYPE_MASK) != RUBY_MODULE) {
        return 0;
    }
    u64 name =
        layout->class_name ? user_word(copy, class + layout->class_name) : first_variable(ruby, class, classpath);
    return name | is_singleton;
}

static inline __attribute__((always_inline)) void put_ruby_class(struct ruby_copy *ruby, u64 class) {
    u64 name = name_of_class(ruby, class);
    put_ruby_string(ruby, RUBY_PART(LIST_CLASS), name & 1 ? '.' : '#', name & ~1ULL);
}
