// Finds the line of an instruction. Ruby keeps a row for each stretch of instructions, and an index that says how many
// stretches have begun up to each position.
#pragma once
#include "objects.h"

// The index has a count of 7 bits for each of the first positions. Then it has blocks of one bit a position, each with
// the count before it, and counts of 9 bits from there to each of its words.
enum { COUNTED_POSITIONS = 54, COUNTS_OF_A_WORD = 9, BITS_OF_A_BLOCK = 512 };
enum { FIRST_BLOCK = 48, BLOCK_SIZE = 80, BLOCK_COUNTS = 8, BLOCK_BITS = 16 };

static inline u64 stretches_up_to(const struct copy *copy, u64 index, u64 position) {
    if (position < COUNTED_POSITIONS) {
        u64 counts = user_word(copy, index + position / COUNTS_OF_A_WORD * sizeof(u64));
        return (counts >> (position % COUNTS_OF_A_WORD * 7)) & 0x7f;
    }
    position -= COUNTED_POSITIONS;
    u64 block = index + FIRST_BLOCK + position / BITS_OF_A_BLOCK * BLOCK_SIZE, nth = position % BITS_OF_A_BLOCK / 64;
    u64 before_word = nth ? (user_word(copy, block + BLOCK_COUNTS) >> ((nth - 1) * 9)) & 0x1ff : 0;
    u64 bits = user_word(copy, block + BLOCK_BITS + nth * sizeof(u64)) << (63 - position % 64);
    return (u32)user_word(copy, block) + before_word + __builtin_popcountll(bits);
}

// Of the frame at hand, which points to the instruction after the one that runs. Gives 0 if that lies outside its code.
static __attribute__((noinline)) u32 ruby_line(struct ruby_copy *ruby) {
    const struct ruby_cursor *cursor = ruby->cursor;
    u64 position = (cursor->fields[0] - FIELD(cursor->body, RUBY_BODY_INSTRUCTIONS)) / sizeof(u64);
    if (position > cursor->body[0] >> (8 * RUBY_BODY_SIZE)) {
        return 0;
    }
    u64 lines = cursor->layout.body_lines, rows = (u32)FIELD(cursor->body, lines + RUBY_LINES_COUNT), row = 0;
    if (rows > 1) {
        row =
            stretches_up_to(ruby->copy, FIELD(cursor->body, lines + RUBY_LINES_INDEX), position ? position - 1 : 0) - 1;
    }
    int line = row < rows ? (int)user_word(ruby->copy, FIELD(cursor->body, lines) + row * RUBY_LINE_SIZE) : 0;
    return line > 0 ? line : 0;
}
