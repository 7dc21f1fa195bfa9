// Runs at the calls and returns of an allocator. It chooses allocations by their bytes, has the kernel sample the
// stacks of those, and reports when they are released. `records/heap.rs` reads its notes.
#include "arguments.h"
#include "sample.h"

enum action { ALLOCATED, MAPPED, FREED, UNMAPPED, MOVED };

struct note {
    u64 action, address, size;
    // The bytes that an allocation stands for, or where a mapping was moved to.
    u64 detail;
};

// A thread's outermost call of an allocator. Whatever that calls in turn is the allocator's own business.
struct call {
    // Zero between calls.
    u64 stack_pointer;
    u64 began, action, size;
    // Where the call will store its result, or the mapping that it moves.
    u64 pointer;
};

struct block {
    u64 process, address;
};

// The bytes that are asked for are cut into stretches, and one byte of each is chosen at random. Its allocation stands
// for the whole stretch, which has no bias as long as a stretch's length is fixed before it begins.
struct stretch {
    u64 length, used, chosen;
    // The bytes of this window of time, which set the length.
    u64 bytes, since;
};

struct tally {
    u64 hits, untracked;
};

// Sizes within a factor of four share their stretches, so a flood of large buffers cannot hide a leak of small ones.
enum { SIZE_CLASSES = 16, SHORTEST_STRETCH = 512, WINDOWS_A_SECOND = 4 };
enum { SECOND = 1000 * 1000 * 1000, WINDOW = SECOND / WINDOWS_A_SECOND };
enum { PROT_NONE = 0, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20, MAP_FAILED = -1 };
enum { LEAVE_UNSAMPLED };

MAP(calls, MAP_LRU_HASH, u32, struct call, 16384);
MAP(chosen_blocks, MAP_HASH, struct block, u8, 1 << 18);
MAP(stretches, MAP_PERCPU_ARRAY, u32, struct stretch, SIZE_CLASSES);
MAP(tallies, MAP_PERCPU_ARRAY, u32, struct tally, 1);
MAP(allocation_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);
MAP(release_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);

// The loader sets one of these: the length of every stretch, or how many to aim for in a second.
const volatile u32 fixed_length, frequency;

static inline u64 max(u64 left, u64 right) { return left > right ? left : right; }

static inline struct block block_at(u64 address) { return (struct block){bpf_get_current_pid_tgid() >> 32, address}; }

static inline struct tally *count_hit(void) {
    struct tally *tally = of_this_cpu(&tallies);
    if (tally) {
        tally->hits++;
    }
    return tally;
}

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

static inline void report_release(void *context, struct note note) {
    bpf_perf_event_output(context, &release_rings, CURRENT_CPU, &note, sizeof note);
}

// Before the allocator can hand the address to another thread.
static inline void release(void *context, u64 address) {
    struct block block = block_at(address);
    if (address && bpf_map_lookup_elem(&chosen_blocks, &block) && bpf_map_delete_elem(&chosen_blocks, &block) == 0) {
        report_release(context, (struct note){.action = FREED, .address = address});
    }
}

static inline struct call *call_of_thread(void) {
    u32 thread = bpf_get_current_pid_tgid();
    struct call *call = bpf_map_lookup_elem(&calls, &thread), none = {0};
    return call || bpf_map_update_elem(&calls, &thread, &none, 0) != 0 ? call : bpf_map_lookup_elem(&calls, &thread);
}

// A call that never returned, as after a longjmp, is given up after a second.
static inline int is_within(const struct call *call, u64 now) {
    return stack_pointer() <= call->stack_pointer && now - call->began < SECOND;
}

static __attribute__((noinline)) int enter_allocator(u64 action, u64 size, u64 pointer) {
    struct call *call = call_of_thread();
    u64 now = bpf_ktime_get_ns();
    count_hit();
    if (call && !is_within(call, now)) {
        *call = (struct call){stack_pointer(), now, action, size, pointer};
    }
    return LEAVE_UNSAMPLED;
}

SECTION("uprobe/return") int on_return(void *context) {
    struct call *current = call_of_thread();
    struct tally *tally = count_hit();
    if (!current || !tally || !current->stack_pointer || stack_pointer() < current->stack_pointer) {
        return LEAVE_UNSAMPLED;
    }
    struct call call = *current;
    u64 address = result();
    current->stack_pointer = 0;
    if (call.action == ALLOCATED && call.pointer) {
        address = (u32)address == 0 ? user_word(0, call.pointer) : 0;
    }
    if (!address || address == (u64)MAP_FAILED || !call.size) {
        return LEAVE_UNSAMPLED;
    }
    if (call.action == MOVED) {
        report_release(context, (struct note){MOVED, call.pointer, call.size, address});
        return LEAVE_UNSAMPLED;
    }
    struct note note = {call.action, address, call.size, weigh(call.size, call.began)};
    if (!note.detail) {
        return LEAVE_UNSAMPLED;
    }
    struct block block = block_at(address);
    u8 nothing = 0;
    if (call.action == ALLOCATED && bpf_map_update_elem(&chosen_blocks, &block, &nothing, 0) != 0) {
        tally->untracked += note.detail;
        note.address = 0;
    }
    if (!size_limit || on_probe_hit(context) == KEEP_SAMPLE) {
        bpf_perf_event_output(context, &allocation_rings, CURRENT_CPU, &note, sizeof note);
    }
    return LEAVE_UNSAMPLED;
}

// One program for each order of arguments, named for a function that has it.
#define ON_CALL(function) SECTION("uprobe/" #function) int on_##function(void *context)

ON_CALL(malloc) { return enter_allocator(ALLOCATED, argument(0), 0); }

ON_CALL(calloc) { return enter_allocator(ALLOCATED, argument(0) * argument(1), 0); }

ON_CALL(memalign) { return enter_allocator(ALLOCATED, argument(1), 0); }

ON_CALL(posix_memalign) { return enter_allocator(ALLOCATED, argument(2), argument(0)); }

ON_CALL(realloc) {
    release(context, argument(0));
    return enter_allocator(ALLOCATED, argument(1), 0);
}

ON_CALL(free) {
    count_hit();
    release(context, argument(0));
    return LEAVE_UNSAMPLED;
}

// Addresses that are only reserved are not memory yet.
ON_CALL(mmap) {
    u64 size = argument(1), protection = (u32)argument(2), flags = argument(3);
    if (flags & MAP_FIXED) {
        report_release(context, (struct note){UNMAPPED, argument(0), size, 0});
    }
    return enter_allocator(MAPPED, flags & MAP_ANONYMOUS && protection != PROT_NONE ? size : 0, 0);
}

ON_CALL(mremap) { return enter_allocator(MOVED, argument(2), argument(0)); }

ON_CALL(munmap) {
    count_hit();
    report_release(context, (struct note){UNMAPPED, argument(0), argument(1), 0});
    return LEAVE_UNSAMPLED;
}
