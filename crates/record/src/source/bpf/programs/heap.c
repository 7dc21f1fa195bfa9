// Runs at the first and the last instructions of an allocator's functions. It chooses allocations by their bytes, has
// the kernel sample the stacks of those, and reports when they are released. `records/heap.rs` reads its notes.
#include "arguments.h"
#include "choice.h"
#include "memory.h"
#include "sample.h"

// What a breakpoint is for. `heap/signature.rs` packs this into its cookie.
struct site {
    u8 role;
    // Which argument holds each, from 1 on.
    u8 block, size, count, output, arena;
    // What a hit costs the target, in units of PRICE_UNIT nanoseconds.
    u16 price;
};

enum role {
    RETURN,
    // It jumps to a function that returns its first argument, such as memset.
    RETURN_FIRST_ARGUMENT,
    ALLOCATE,
    // It frees its block even if it fails.
    REPLACE,
    RESIZE_IN_PLACE,
    DUPLICATE_STRING,
    FREE,
    DESTROY_ARENA,
    MMAP,
    MREMAP,
    MUNMAP,
    MPROTECT,
    BRK,
    EXIT,
};

enum action { ALLOCATED, MAPPED, RESERVED, FREED, KEPT, UNMAPPED, MOVED, DESTROYED, EXITING, SLOWED };

struct note {
    u64 action, address, size;
    // The bytes that an allocation stands for, or where a mapping was moved to.
    u64 detail;
    u64 arena, anonymous_pages;
};

// A call that has not returned yet, by its thread and its stack pointer. A signal handler may make others meanwhile.
struct frame {
    u64 thread, stack_pointer;
};

struct call {
    u64 return_address, block, size, output, arena;
    // For a mapping that is moved.
    u64 old_size;
    u8 role, action, has_released_chosen_block;
};

// Large values live here, since the copy of a stack needs most of the program's own.
struct thread {
    // Of its latest call, until that returns. Whatever it calls in turn is the allocator's own business.
    u64 stack_pointer, return_address, called_at;
    u64 unreported_cost;
    struct registers registers;
    struct call call;
    struct note note;
};

struct block {
    u64 process, address;
};

struct tally {
    u64 hits, cost, untracked;
};

enum { PRICE_UNIT = 16, REPORTED_COST = 1000 * 1000 };
// An allocator needs less stack than this. What runs further away has a stack of its own.
enum { DEEPEST_CALL = 64 << 10 };
enum { PROT_NONE = 0, PROT_WRITE = 2, MAP_FAILED = -1 };
enum { MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20, MAP_NORESERVE = 0x4000, MAP_STACK = 0x20000 };
enum { LEAVE_UNSAMPLED };

MAP(threads, MAP_LRU_HASH, u32, struct thread, 16384);
MAP(calls, MAP_LRU_HASH, struct frame, struct call, 16384);
MAP(chosen_blocks, MAP_HASH, struct block, u8, 1 << 18);
MAP(tallies, MAP_PERCPU_ARRAY, u32, struct tally, 1);
MAP(allocation_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);
MAP(release_rings, MAP_PERF_EVENT_ARRAY, u32, u32, 0);

static inline struct block block_at(u64 address) { return (struct block){bpf_get_current_pid_tgid() >> 32, address}; }

static inline struct frame frame_of(const struct thread *thread) {
    return (struct frame){(u32)bpf_get_current_pid_tgid(), thread->registers.stack_pointer};
}

static __attribute__((noinline)) int add_thread(u32 id) {
    struct thread fresh = {0};
    return bpf_map_update_elem(&threads, &id, &fresh, 0) == 0;
}

static inline struct thread *current_thread(void) {
    u32 id = bpf_get_current_pid_tgid();
    struct thread *thread = bpf_map_lookup_elem(&threads, &id);
    return thread || !add_thread(id) ? thread : bpf_map_lookup_elem(&threads, &id);
}

static __attribute__((noinline)) int report(void *context, u64 action, u64 address, u64 size, u64 detail) {
    struct note note = {action, address, size, detail, 0, anonymous_pages()};
    bpf_perf_event_output(context, &release_rings, CURRENT_CPU, &note, sizeof note);
    return 0;
}

static __attribute__((noinline)) int follow(u64 address) {
    struct block block = block_at(address);
    u8 nothing = 0;
    return bpf_map_update_elem(&chosen_blocks, &block, &nothing, 0) == 0;
}

// Before the allocator can hand the address to another thread. Says whether the block was a chosen one.
static __attribute__((noinline)) int release(void *context, u64 address) {
    struct block block = block_at(address);
    if (!address || !bpf_map_lookup_elem(&chosen_blocks, &block) || bpf_map_delete_elem(&chosen_blocks, &block) != 0) {
        return 0;
    }
    report(context, FREED, address, 0, 0);
    return 1;
}

// A call that an exception or a longjmp has left is known by its return address, which later calls overwrite.
static __attribute__((noinline)) int is_within_call(const struct thread *thread) {
    u64 depth = thread->stack_pointer - thread->registers.stack_pointer;
    if (depth == 0 || depth > DEEPEST_CALL) {
        return 0;
    }
    return keeps_return_address_on_stack() ? word_at(thread->stack_pointer) == thread->return_address
                                           : bpf_ktime_get_ns() - thread->called_at < SECOND;
}

// Keeps `thread->call` until it returns. The callee of a tail call takes its caller's place.
static __attribute__((noinline)) int await_return(struct thread *thread) {
    if (is_within_call(thread)) {
        return 0;
    }
    struct frame frame = frame_of(thread);
    const struct call *caller = thread->call.block ? bpf_map_lookup_elem(&calls, &frame) : 0;
    if (caller && caller->block == thread->call.block) {
        thread->call.has_released_chosen_block |= caller->has_released_chosen_block;
    }
    thread->stack_pointer = frame.stack_pointer;
    thread->return_address = thread->call.return_address = thread->registers.return_address;
    thread->called_at = keeps_return_address_on_stack() ? 0 : bpf_ktime_get_ns();
    bpf_map_update_elem(&calls, &frame, &thread->call, 0);
    return 0;
}

static inline u64 argument(const struct thread *thread, u64 position, u64 otherwise) {
    u64 index = position - 1;
    PIN(index);
    return index < ARGUMENTS ? thread->registers.arguments[index] : otherwise;
}

static __attribute__((noinline)) int enter_allocator(void *context, struct thread *thread, const struct site *site) {
    struct call *call = &thread->call;
    *call = (struct call){.role = site->role, .action = ALLOCATED, .block = argument(thread, site->block, 0)};
    if (site->role == DUPLICATE_STRING) {
        call->size = min(size_of_string(call->block), argument(thread, site->size, SECOND) + 1);
        call->block = 0;
    } else {
        call->size = argument(thread, site->size, 0) * argument(thread, site->count, 1);
    }
    call->output = argument(thread, site->output, 0);
    call->arena = argument(thread, site->arena, 0);
    call->has_released_chosen_block = release(context, call->block);
    return site->role == FREE ? 0 : await_return(thread);
}

// Each of the next three leaves in `thread->note` the memory that was gained, if any.
static __attribute__((noinline)) int enter_kernel(void *context, struct thread *thread, u32 role) {
    const u64 *arguments = thread->registers.arguments;
    u64 address = arguments[0], size = arguments[1], start = 0, end = 0;
    if (role == MUNMAP || (role == MMAP && arguments[3] & MAP_FIXED)) {
        report(context, UNMAPPED, address, size, 0);
    }
    if (role == MMAP && arguments[3] & MAP_ANONYMOUS && (u32)arguments[2] != PROT_NONE) {
        u8 action = arguments[3] & (MAP_NORESERVE | MAP_STACK) ? RESERVED : MAPPED;
        thread->call = (struct call){.role = MMAP, .action = action, .size = size};
        await_return(thread);
    } else if (role == MREMAP) {
        thread->call = (struct call){.role = MREMAP, .block = address, .size = arguments[2], .old_size = size};
        await_return(thread);
    } else if (role == MPROTECT && arguments[2] & PROT_WRITE && !is_within_call(thread)) {
        end = address + size;
        start = start_of_reservation(end - 1);
        start = start ? max(start, address) : end;
    } else if (role == BRK && address) {
        start = program_break();
        end = is_within_call(thread) ? start : address;
        if (address < start) {
            report(context, UNMAPPED, address, start - address, 0);
        }
    }
    if (start < end) {
        thread->note = (struct note){role == BRK ? MAPPED : RESERVED, start, end - start};
    }
    return 0;
}

static __attribute__((noinline)) int conclude(void *context, struct thread *thread, u64 result) {
    const struct call *call = &thread->call;
    u64 address = result;
    if (call->output) {
        address = (u32)result == 0 ? word_at(call->output) : 0;
    } else if (call->role == RESIZE_IN_PLACE) {
        address = result >= call->size ? call->block : 0;
    }
    if (!address || address == (u64)MAP_FAILED) {
        // With a size of zero, `realloc` frees.
        if (call->has_released_chosen_block && call->role != REPLACE && call->size && follow(call->block)) {
            report(context, KEPT, call->block, 0, 0);
        }
    } else if (call->role != MREMAP) {
        thread->note = (struct note){call->action, address, call->size, 0, call->arena};
    } else {
        report(context, MOVED, call->block, call->old_size, address);
        if (call->size < call->old_size) {
            report(context, UNMAPPED, address + call->size, call->old_size - call->size, 0);
        } else {
            thread->note = (struct note){MAPPED, address + call->old_size, call->size - call->old_size};
        }
    }
    return 0;
}

static __attribute__((noinline)) int leave(void *context, struct thread *thread, u64 result) {
    struct frame frame = frame_of(thread);
    const struct call *call = bpf_map_lookup_elem(&calls, &frame);
    if (!call) {
        return 0;
    }
    thread->call = *call;
    bpf_map_delete_elem(&calls, &frame);
    if (thread->stack_pointer == frame.stack_pointer) {
        thread->stack_pointer = 0;
    }
    return thread->call.return_address == thread->registers.return_address ? conclude(context, thread, result) : 0;
}

// Gives the cost of a hit that takes no stack.
static __attribute__((noinline)) u64 act(void *context, struct thread *thread) {
    union {
        u64 word;
        struct site site;
    } cookie = {bpf_get_attach_cookie(context)};
    u32 role = cookie.site.role;
    read_registers(&thread->registers);
    thread->note.size = 0;
    if (role <= RETURN_FIRST_ARGUMENT) {
        leave(context, thread, role == RETURN ? thread->registers.result : thread->registers.arguments[0]);
    } else if (role <= FREE) {
        enter_allocator(context, thread, &cookie.site);
    } else if (role == DESTROY_ARENA || role == EXIT) {
        report(context, role == EXIT ? EXITING : DESTROYED, thread->registers.arguments[0], 0, 0);
    } else {
        enter_kernel(context, thread, role);
    }
    return (u64)cookie.site.price * PRICE_UNIT;
}

// Completes the note of an allocation, and says whether that is chosen.
static __attribute__((noinline)) int choose(struct note *note, struct tally *tally) {
    note->detail = note->size ? weigh(note->size, bpf_ktime_get_ns()) : 0;
    if (!note->detail) {
        return 0;
    }
    if (note->action == ALLOCATED && !follow(note->address)) {
        tally->untracked += note->detail;
        note->address = 0;
    }
    note->anonymous_pages = anonymous_pages();
    return 1;
}

static __attribute__((noinline)) int charge(void *context, struct thread *thread, struct tally *tally, u64 cost) {
    tally->cost += cost;
    thread->unreported_cost += cost;
    if (thread->unreported_cost >= REPORTED_COST) {
        report(context, SLOWED, 0, 0, thread->unreported_cost);
        thread->unreported_cost = 0;
    }
    return 0;
}

SECTION("uprobe/site") int on_site(void *context) {
    struct thread *thread = current_thread();
    struct tally *tally = of_this_cpu(&tallies);
    if (!thread || !tally) {
        return LEAVE_UNSAMPLED;
    }
    tally->hits++;
    charge(context, thread, tally, act(context, thread));
    if (choose(&thread->note, tally)) {
        u64 began = bpf_ktime_get_ns();
        if (!size_limit || on_probe_hit(context, ANY_RUNTIME) == KEEP_SAMPLE) {
            bpf_perf_event_output(context, &allocation_rings, CURRENT_CPU, &thread->note, sizeof thread->note);
        }
        // A thread that lost its CPU meanwhile was not slowed by that.
        charge(context, thread, tally, min(bpf_ktime_get_ns() - began, REPORTED_COST));
    }
    return LEAVE_UNSAMPLED;
}
