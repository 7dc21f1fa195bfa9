// Sends what is copied from a thread through the ring of its sample, just ahead of that sample.
// `unwind/src/copy.rs` reads this format.
#pragma once
#include "kernel.h"

// The high byte of a kind is the id of a runtime, or 0 for these.
enum kind { STACK, HOME_STACK, CUT_AT_LIMIT, HINTED, SPARED };

// `size` bytes follow it, padded to a multiple of 8.
struct part {
    u16 kind;
    u16 size;
    u32 number;
    u64 address;
};

// A value of a per-CPU map holds 32 KiB.
enum { LARGEST_PART = 8192, FULL_MESSAGE = 22 << 10 };

struct message {
    // No sample has these bits in this place.
    u32 all_ones;
    u16 is_first;
    u16 size;
    u8 parts[FULL_MESSAGE + sizeof(struct part) + LARGEST_PART];
};

// Loops keep their state in maps, where the verifier does not follow each value that it takes.
struct outbox {
    u32 is_at_switch;
    u32 ring_is_full;
    // Pages within the thread's stack that a runtime uses as its own memory. They are skipped, and count for nothing.
    u64 hole, hole_size;
    struct message message;
};

MAP(outboxes, MAP_PERCPU_ARRAY, u32, struct outbox, 1);

struct copy {
    void *context;
    struct outbox *outbox;
};

// The program says whose memory is read, and where a message goes. Both give 0 on success.
static long read_user(const struct copy *copy, void *to, u32 size, u64 from);
static long post(const struct copy *copy, u64 size);

// Zero if it cannot be read.
static inline u64 user_word(const struct copy *copy, u64 address) {
    u64 word = 0;
    read_user(copy, &word, sizeof word, address);
    return word;
}

static inline void begin_copy(struct outbox *outbox) {
    outbox->ring_is_full = 0;
    outbox->hole_size = 0;
    outbox->message.all_ones = ~0U;
    outbox->message.is_first = 1;
    outbox->message.size = 0;
}

// Only one message of a sample is ever refused, so the kernel's count of lost records stays one of samples.
static __attribute__((noinline)) int send(const struct copy *copy) {
    struct outbox *outbox = copy->outbox;
    struct message *message = &outbox->message;
    u64 size = __builtin_offsetof(struct message, parts) + message->size;
    PIN(size);
    if (!outbox->ring_is_full && size <= sizeof *message) {
        outbox->ring_is_full = post(copy, size) != 0;
    }
    message->is_first = 0;
    message->size = 0;
    return 0;
}

// Adds a part with `size` bytes from `address` in the process. Adds nothing, and gives 0, if they cannot be read.
static __attribute__((noinline)) int put(const struct copy *copy, u16 kind, u32 number, u64 address, u64 size) {
    struct message *message = &copy->outbox->message;
    if (message->size > FULL_MESSAGE) {
        send(copy);
    }
    u64 used = message->size;
    PIN(used);
    PIN(size);
    if (used > FULL_MESSAGE || size > LARGEST_PART) {
        return 0;
    }
    struct part *part = (struct part *)&message->parts[used];
    if (size > 0 && read_user(copy, part + 1, size, address) != 0) {
        return 0;
    }
    *part = (struct part){.kind = kind, .size = size, .number = number, .address = address};
    message->size += sizeof *part + ((size + 7) & ~7ULL);
    return 1;
}

static inline void put_mark(const struct copy *copy, u16 kind) { put(copy, kind, 0, 0, 0); }
