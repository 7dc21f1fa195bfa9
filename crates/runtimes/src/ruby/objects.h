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
    // In 3.1, the ids of the variables that hold a class's name and a singleton's owner, once they have been met.
    u64 hidden_ids[2];
    // Of the frame at hand, and the object that was last loaded.
    u64 fields[5], body[32], object[5];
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

// Gives its flags, or 0. `nil` and its like are small numbers, and a read that faults is slow.
static inline __attribute__((always_inline)) u64 load_ruby_object(struct ruby_copy *ruby, u64 address) {
    u64 *object = ruby->cursor->object;
    return address >= PAGE && read_user(ruby->copy, object, sizeof ruby->cursor->object, address) == 0 ? object[0] : 0;
}

#define LOADED(ruby, offset) FIELD((ruby)->cursor->object, offset)

static inline int is_internal(u64 flags, u64 kind) {
    enum { MASK = 15 << RUBY_INTERNAL_SHIFT | RUBY_TYPE_MASK };
    return (flags & MASK) == (kind << RUBY_INTERNAL_SHIFT | RUBY_INTERNAL);
}

// The caller knows that the array is long enough. What is no array gives 0.
static __attribute__((noinline)) u64 ruby_element(struct ruby_copy *ruby, u64 array, u64 index) {
    u64 flags = load_ruby_object(ruby, array);
    if ((flags & RUBY_TYPE_MASK) != RUBY_ARRAY) {
        return 0;
    }
    if ((flags & RUBY_ARRAY_IS_EMBEDDED) && index == 1) {
        return LOADED(ruby, RUBY_ARRAY_EMBEDDED + sizeof(u64));
    }
    u64 first = flags & RUBY_ARRAY_IS_EMBEDDED ? array + RUBY_ARRAY_EMBEDDED : LOADED(ruby, RUBY_ARRAY_ELEMENTS);
    return user_word(ruby->copy, first + index * sizeof(u64));
}

// Gives the address of its text, or 0.
static __attribute__((noinline)) u64 put_ruby_string(struct ruby_copy *ruby, u16 kind, u32 number, u64 string) {
    u64 flags = load_ruby_object(ruby, string), text = string + RUBY_STRING_TEXT;
    if ((flags & RUBY_TYPE_MASK) != RUBY_STRING) {
        return 0;
    }
    u64 length = LOADED(ruby, RUBY_STRING_LENGTH);
    if (flags & RUBY_STRING_IS_APART) {
        text = LOADED(ruby, RUBY_STRING_TEXT);
    } else if (is_ruby_3_1(ruby)) {
        // It has the length among its flags, and the text in its place.
        text = string + RUBY_STRING_LENGTH;
        length = (flags >> 14) & 31;
    }
    if (put_text(ruby->copy, kind, number, text, length)) {
        return text;
    }
    // A forked child has not touched the page of a literal such as `<main>`, but the file has that too.
    return kind == RUBY_PART(LIST_NAME) && put(ruby->copy, RUBY_PART(LIST_ABSENT_NAME), length, text, 0) ? text : 0;
}

// The table has pages, which hold a string and a symbol for each id. The low bits of most ids say what they name.
static inline __attribute__((always_inline)) u64 name_of_id(struct ruby_copy *ruby, u64 id) {
    enum { SCOPE_BITS = 4, IDS_OF_A_PAGE = 512 };
    const struct ruby *layout = &ruby->cursor->layout;
    u64 serial = id > layout->last_operator ? id >> SCOPE_BITS : id;
    u64 pages = layout->symbols ? user_word(ruby->copy, layout->symbols) : 0;
    return ruby_element(ruby, ruby_element(ruby, pages, serial / IDS_OF_A_PAGE), serial % IDS_OF_A_PAGE * 2);
}

// 3.1 keeps a class's name and a singleton's owner as hidden instance variables, which nearly always come first. The
// class is loaded.
static __attribute__((noinline)) u64 first_variable(struct ruby_copy *ruby, u64 is_owner) {
    enum { EXTENSION = 24, VARIABLES = 8, ENTRIES = 48, KEY = 8 };
    // How `__attached__` and `__classpath__` begin.
    const u64 initials = is_owner ? 0x6863617474615f5f : 0x707373616c635f5f;
    const struct copy *copy = ruby->copy;
    u64 table = user_word(copy, LOADED(ruby, EXTENSION) + VARIABLES), *known = &ruby->cursor->hidden_ids[is_owner & 1];
    struct {
        u64 id, value;
    } entry;
    if (!table || read_user(copy, &entry, sizeof entry, user_word(copy, table + ENTRIES) + KEY) != 0) {
        return 0;
    }
    if (entry.id != *known) {
        u64 flags = load_ruby_object(ruby, name_of_id(ruby, entry.id));
        u64 text = flags & RUBY_STRING_IS_APART ? user_word(copy, LOADED(ruby, RUBY_STRING_TEXT))
                                                : LOADED(ruby, RUBY_STRING_LENGTH);
        if (!flags || text != initials) {
            return 0;
        }
        *known = entry.id;
    }
    return entry.value;
}

// The lowest bit is set for a singleton. An anonymous class, and the singleton of what is no class, give no string.
static __attribute__((noinline)) u64 name_of_class(struct ruby_copy *ruby, u64 class) {
    const struct ruby *layout = &ruby->cursor->layout;
    if (!layout->class_name && !is_ruby_3_1(ruby)) {
        return 0;
    }
    u64 flags = load_ruby_object(ruby, class), is_singleton = 0;
    if ((flags & RUBY_TYPE_MASK) == RUBY_CLASS && (flags & layout->class_is_singleton)) {
        is_singleton = 1;
        class = layout->class_name ? user_word(ruby->copy, class + layout->singleton_owner) : first_variable(ruby, 1);
        flags = load_ruby_object(ruby, class);
    }
    if ((flags & RUBY_TYPE_MASK) != RUBY_CLASS && (flags & RUBY_TYPE_MASK) != RUBY_MODULE) {
        return 0;
    }
    return (layout->class_name ? user_word(ruby->copy, class + layout->class_name) : first_variable(ruby, 0)) |
           is_singleton;
}

static inline __attribute__((always_inline)) void put_ruby_class(struct ruby_copy *ruby, u64 class) {
    if (class && !repeat_text(ruby->copy, &ruby->cursor->described, RUBY_PART(LIST_CLASS), class)) {
        u64 name = name_of_class(ruby, class);
        u32 joint = name & 1 ? '.' : '#';
        u64 text = put_ruby_string(ruby, RUBY_PART(LIST_CLASS), joint, name & ~1ULL);
        remember_text(&ruby->cursor->described, class, text, joint);
    }
}

// It is a string, or an array of the path as it was given and the real one, which is `nil` if there is no file.
static inline __attribute__((always_inline)) int put_ruby_path(struct ruby_copy *ruby, u64 paths) {
    if (repeat_text(ruby->copy, &ruby->cursor->described, RUBY_PART(LIST_FILE), paths)) {
        return 1;
    }
    u64 real = ruby_element(ruby, paths, 1);
    u64 path = real >= PAGE ? real : real ? ruby_element(ruby, paths, 0) : paths;
    u64 text = put_ruby_string(ruby, RUBY_PART(LIST_FILE), 0, path);
    if (text) {
        remember_text(&ruby->cursor->described, paths, text, 0);
    }
    return text != 0;
}
