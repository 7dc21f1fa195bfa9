// Chooses the allocations whose stacks are taken.
#pragma once
#include "kernel.h"

// The bytes that are asked for are cut into stretches, and one byte of each is chosen at random. Its allocation stands
// for the whole stretch, which has no bias as long as a stretch's length is fixed before it begins.
struct stretch {
    u64 length, used, chosen;
    // The bytes of this window of time, which set the length.
    u64 bytes, since;
};

// Sizes within a factor of four share their stretches, so a flood of large buffers cannot hide a leak of small ones.
enum { SIZE_CLASSES = 16, SHORTEST_STRETCH = 512, WINDOWS_A_SECOND = 4 };
enum { SECOND = 1000 * 1000 * 1000, WINDOW = SECOND / WINDOWS_A_SECOND };

MAP(stretches, MAP_PERCPU_ARRAY, u32, struct stretch, SIZE_CLASSES);

// The loader sets one of these: the length of every stretch, or how many to aim for in a second.
const volatile u32 fixed_length, frequency;

static inline u64 max(u64 left, u64 right) { return left > right ? left : right; }

static inline void begin_stretch(struct stretch *stretch, u64 least_length) {
    u64 random = (u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32();
    stretch->length = fixed_length ? fixed_length : max(least_length, SHORTEST_STRETCH);
    stretch->chosen = random % stretch->length;
    stretch->used = 0;
}

// Gives the bytes that an allocation stands for, which are none unless it is chosen.
static __attribute__((noinline)) u64 weigh(u64 size, u64 now) {
    u32 size_class = 0;
    for (u64 rest = size >> 4; rest && size_class < SIZE_CLASSES - 1; rest >>= 2) {
        size_class++;
    }
    struct stretch *stretch = bpf_map_lookup_elem(&stretches, &size_class);
    if (!stretch) {
        return 0;
    }
    u64 quota = max(frequency / WINDOWS_A_SECOND, 1), windows = (max(now, stretch->since) - stretch->since) / WINDOW;
    if (windows > 0 || !stretch->length) {
        begin_stretch(stretch, stretch->bytes / quota / max(windows * windows, 1));
        stretch->bytes = 0;
        stretch->since = now;
    }
    u64 room = stretch->length - stretch->used;
    u64 weight = stretch->chosen - stretch->used < size ? stretch->length : 0;
    if (size < room) {
        stretch->used += size;
    } else {
        begin_stretch(stretch, max(stretch->length, stretch->bytes / quota));
        stretch->used = (size - room) % stretch->length;
        weight += size - room - stretch->used + (stretch->chosen < stretch->used ? stretch->length : 0);
    }
    stretch->bytes += size;
    return weight;
}
