// What the kernel knows of the current process's memory.
#pragma once
#include "kernel.h"

// NOLINTBEGIN(bugprone-reserved-identifier): the loader drops the part from the three underscores on.
struct mm_struct___with_break {
    unsigned long brk;
} RELOCATED;

// Until Linux 6.2, the counts of pages are plain words.
struct mm_struct___with_words {
    struct mm_rss_stat {
        long first;
    } rss_stat;
} RELOCATED;

struct percpu_counter {
    long long count;
} RELOCATED;

struct mm_struct___with_counters {
    struct percpu_counter rss_stat[4];
} RELOCATED;

struct vm_area_struct___with_flags {
    unsigned long vm_start, vm_flags;
} RELOCATED;
// NOLINTEND(bugprone-reserved-identifier)

enum { ANONYMOUS_PAGES = 1, SWAPPED_PAGES = 2, ANY_ACCESS = 7 };
#define UNKNOWN_PAGES (~0ULL)

static inline void *own_memory(void) { return bpf_get_current_task_btf()->mm; }

static inline u64 program_break(void) { return ((struct mm_struct___with_break *)own_memory())->brk; }

// Each CPU holds some pages back, so a count can be a little below zero.
static inline u64 pages_at(const void *count) {
    long long pages = 0;
    bpf_probe_read_kernel(&pages, sizeof pages, count);
    return pages > 0 ? pages : 0;
}

// In memory or swapped out.
static __attribute__((noinline)) u64 anonymous_pages(void) {
    struct mm_struct___with_words *old = own_memory();
    struct mm_struct___with_counters *recent = (void *)old;
    if (HAS_FIELD(old->rss_stat)) {
        const long *words = (const long *)&old->rss_stat;
        return pages_at(words + ANONYMOUS_PAGES) + pages_at(words + SWAPPED_PAGES);
    }
    if (HAS_FIELD(recent->rss_stat[0].count)) {
        return pages_at(&recent->rss_stat[ANONYMOUS_PAGES].count) + pages_at(&recent->rss_stat[SWAPPED_PAGES].count);
    }
    return UNKNOWN_PAGES;
}

static long (*const bpf_find_vma)(struct task_struct *task, u64 at, void *callback, void *data,
                                  u64 flags) = (void *)180;

static long note_if_reserved(struct task_struct *task, struct vm_area_struct___with_flags *area, u64 *start) {
    if (!(area->vm_flags & ANY_ACCESS)) {
        *start = area->vm_start;
    }
    return 0;
}

// Where the mapping around an address starts, if nothing may touch it yet. Otherwise 0.
static __attribute__((noinline)) u64 start_of_reservation(u64 address) {
    u64 start = 0;
    bpf_find_vma(bpf_get_current_task_btf(), address, note_if_reserved, &start, 0);
    return start;
}
