// Finds the mapping that holds an address. `bpf_find_vma` cannot: Linux before 5.13 rejects its callback even where
// that is never reached.
//
// The kernel's tree is read without its lock, so the answer is checked. It only decides how much is copied.
#pragma once
#include "kernel.h"

#define UNKNOWN_END (~0ULL)

// Until Linux 6.1, the mappings are in a red-black tree.
static inline const struct vm_area_struct *search_red_black_tree(const struct mm_struct *mm, u64 address) {
    enum { DEEPEST = 40 };
    const struct rb_node *node = READ(mm->mm_rb.rb_node);
#pragma nounroll
    for (int depth = 0; depth < DEEPEST && node; depth++) {
        const struct vm_area_struct *mapping = (const void *)((const char *)node - OFFSET(vm_area_struct, vm_rb));
        if (address < READ(mapping->vm_start)) {
            node = READ(node->rb_left);
        } else if (address >= READ(mapping->vm_end)) {
            node = READ(node->rb_right);
        } else {
            return mapping;
        }
    }
    return 0;
}

// A pointer to a node of a maple tree holds the node's type in its low byte.
enum { MAPLE_LOW_BITS = 0xff, MAPLE_TYPE_SHIFT = 3, MAPLE_TYPE_MASK = 0xf, MAPLE_MOST_PIVOTS = 15 };

static inline u64 maple_type(u64 pointer) { return (pointer >> MAPLE_TYPE_SHIFT) & MAPLE_TYPE_MASK; }

// Each pivot is the last address of its slot. The last slot in use has no pivot, or one of 0.
__attribute__((noinline)) u64 maple_slot(u64 pivots, u64 slots, u64 address) {
    u64 offset = 0;
#pragma nounroll
    for (; offset < MAPLE_MOST_PIVOTS * sizeof(u64) && pivots + offset < slots; offset += sizeof(u64)) {
        u64 pivot = READ(*(const u64 *)(pivots + offset));
        if (pivot >= address || !pivot) {
            break;
        }
    }
    return READ(*(const u64 *)(slots + offset));
}

static inline const struct vm_area_struct *search_maple_tree(const struct mm_struct *mm, u64 address) {
    enum { DEEPEST = 10 };
    u64 pointer = (u64)READ(mm->mm_mt.ma_root);
#pragma nounroll
    for (int depth = 0; depth < DEEPEST; depth++) {
        u64 node = pointer & ~(u64)MAPLE_LOW_BITS;
        if (maple_type(pointer) != ENUM_VALUE(maple_type, maple_arange_64)) {
            return (const void *)maple_slot(node + OFFSET(maple_range_64, pivot), node + OFFSET(maple_range_64, slot),
                                            address);
        }
        pointer = maple_slot(node + OFFSET(maple_arange_64, pivot), node + OFFSET(maple_arange_64, slot), address);
    }
    return 0;
}

// Gives the address itself if nothing is mapped there. It is global, so that the verifier follows it only once.
__attribute__((noinline)) u64 end_of_mapping(u64 address) {
    const struct mm_struct *mm = READ(current_task()->mm);
    const struct vm_area_struct *mapping = 0;
    if (HAS_FIELD(mm->mm_rb)) {
        mapping = search_red_black_tree(mm, address);
    } else if (HAS_FIELD(mm->mm_mt)) {
        mapping = search_maple_tree(mm, address);
    } else {
        return UNKNOWN_END;
    }
    if (!mapping) {
        return address;
    }
    u64 start = READ(mapping->vm_start), end = READ(mapping->vm_end);
    return READ(mapping->vm_mm) == mm && start <= address && address < end ? end : UNKNOWN_END;
}
