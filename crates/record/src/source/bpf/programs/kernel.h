// What the programs use of the kernel. Structures list only the fields that are read, which the loader finds in the
// running kernel's BTF. So one object serves every version, on x86-64 and on aarch64.
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define SECTION(name) __attribute__((section(name), used))
#define RELOCATED __attribute__((preserve_access_index))
#define HAS_FIELD(field) __builtin_preserve_field_info(field, 2)
#define OFFSET(type, field) __builtin_preserve_field_info(((struct type *)0)->field, 0)
#define ENUM_VALUE(type, name) __builtin_preserve_enum_value(*(typeof(enum type) *)name, 1)
// Keeps the compiler from moving a check away from the register that the verifier follows.
#define PIN(variable) __asm__ volatile("" : "+r"(variable))

#define MAP(name, kind, key_type, value_type, entries)                                                                 \
    struct {                                                                                                           \
        int (*type)[kind];                                                                                             \
        int (*key_size)[sizeof(key_type)];                                                                             \
        int (*value_size)[sizeof(value_type)];                                                                         \
        int (*max_entries)[entries];                                                                                   \
    } name SECTION(".maps")

enum { MAP_HASH = 1, MAP_ARRAY = 2, MAP_PROG_ARRAY = 3, MAP_PERF_EVENT_ARRAY = 4, MAP_PERCPU_ARRAY = 6 };
enum { MAP_LRU_HASH = 9, MAP_RING = 27 };
#define CURRENT_CPU 0xffffffffULL

struct pt_regs {
    unsigned long sp, bp, ip, di;
} RELOCATED;

struct rb_node {
    struct rb_node *rb_left, *rb_right;
} RELOCATED;

struct rb_root {
    struct rb_node *rb_node;
} RELOCATED;

enum maple_type { maple_arange_64 };

struct maple_range_64 {
    unsigned long pivot[1];
    void *slot[1];
} RELOCATED;

struct maple_arange_64 {
    unsigned long pivot[1];
    void *slot[1];
} RELOCATED;

struct maple_tree {
    void *ma_root;
} RELOCATED;

struct mm_struct {
    unsigned long start_stack;
    struct rb_root mm_rb;
    struct maple_tree mm_mt;
} RELOCATED;

struct vm_area_struct {
    unsigned long vm_start, vm_end;
    struct mm_struct *vm_mm;
    struct rb_node vm_rb;
} RELOCATED;

struct vm_struct {
    unsigned long size;
    unsigned int nr_pages;
} RELOCATED;

struct ns_common {
    unsigned int inum;
} RELOCATED;

struct pid_namespace {
    struct ns_common ns;
} RELOCATED;

struct upid {
    int nr;
    struct pid_namespace *ns;
} RELOCATED;

struct pid {
    unsigned int level;
    struct upid numbers[1];
} RELOCATED;

struct thread_struct {
    unsigned long fsbase;
    struct {
        unsigned long tp_value;
    } RELOCATED uw;
} RELOCATED;

struct kernfs_node {
    u64 id;
} RELOCATED;

struct cgroup {
    struct kernfs_node *kn;
} RELOCATED;

struct cgroup_subsys_state {
    struct cgroup *cgroup;
    struct cgroup_subsys_state *parent;
} RELOCATED;

struct css_set {
    struct cgroup_subsys_state *subsys[1];
} RELOCATED;

enum cgroup_subsys_id { perf_event_cgrp_id };

struct task_struct {
    // NOLINTNEXTLINE(bugprone-reserved-identifier): the kernel's name.
    unsigned int __state;
    // The same until Linux 5.14.
    long state;
    void *stack;
    struct vm_struct *stack_vm_area;
    unsigned int flags;
    int on_cpu;
    int exit_state;
    int pid;
    int tgid;
    unsigned long nvcsw;
    unsigned long nivcsw;
    int *clear_child_tid;
    struct css_set *cgroups;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long sas_ss_sp;
    unsigned long sas_ss_size;
    struct thread_struct thread;
} RELOCATED;

// By their numbers in linux/bpf.h. None of them writes to a process.
static void *(*const bpf_map_lookup_elem)(void *map, const void *key) = (void *)1;
static long (*const bpf_map_update_elem)(void *map, const void *key, const void *value, u64 flags) = (void *)2;
static long (*const bpf_map_delete_elem)(void *map, const void *key) = (void *)3;
static u64 (*const bpf_ktime_get_ns)(void) = (void *)5;
static u32 (*const bpf_get_prandom_u32)(void) = (void *)7;
static long (*const bpf_tail_call)(void *context, void *programs, u32 index) = (void *)12;
static u64 (*const bpf_get_current_pid_tgid)(void) = (void *)14;
static long (*const bpf_perf_event_output)(void *context, void *map, u64 cpu, void *data, u64 size) = (void *)25;
static struct task_struct *(*const bpf_get_current_task)(void) = (void *)35;
static long (*const bpf_get_stack)(void *context, void *to, u32 size, u64 flags) = (void *)67;
static long (*const bpf_probe_read_user)(void *to, u32 size, u64 from) = (void *)112;
static long (*const bpf_probe_read_kernel)(void *to, u32 size, const void *from) = (void *)113;
static long (*const bpf_seq_write)(void *file, const void *data, u32 size) = (void *)127;
static long (*const bpf_ringbuf_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static long (*const bpf_get_task_stack)(struct task_struct *task, void *to, u32 size, u64 flags) = (void *)141;
static struct task_struct *(*const bpf_get_current_task_btf)(void) = (void *)158;
static struct pt_regs *(*const bpf_task_pt_regs)(struct task_struct *task) = (void *)175;
static long (*const bpf_copy_from_user_task)(void *to, u32 size, u64 from, struct task_struct *task,
                                             u64 flags) = (void *)191;

static inline u64 min(u64 left, u64 right) { return left < right ? left : right; }

static inline void *of_this_cpu(void *map) {
    u32 only = 0;
    return bpf_map_lookup_elem(map, &only);
}

static inline u64 kernel_value(const void *address, u32 size) {
    u64 value = 0;
    bpf_probe_read_kernel(&value, size, address);
    return value;
}

// A field of the kernel's, or 0. Before Linux 5.11, those of the current task can be read in no other way.
#define READ(field) ((typeof(field))kernel_value(&(field), sizeof(typeof(field))))

// Whether the kernel has the helpers of Linux 5.15 that are used below, set by the loader.
const volatile u32 has_task_helpers;

static inline struct task_struct *current_task(void) {
    return has_task_helpers ? bpf_get_current_task_btf() : bpf_get_current_task();
}

// The registers with which a task entered the kernel, which lie at the top of its kernel stack.
static inline const struct pt_regs *registers_of(struct task_struct *task) {
    enum { USUAL_KERNEL_STACK = 16 << 10 };
    if (has_task_helpers) {
        return bpf_task_pt_regs(task);
    }
    u64 size = USUAL_KERNEL_STACK;
    if (HAS_FIELD(task->stack_vm_area)) {
        const struct vm_struct *area = READ(task->stack_vm_area);
        u64 pages = READ(area->nr_pages);
        // The area's size includes a guard page.
        size = READ(area->size) / (pages + 1) * pages;
    }
    return (const void *)((u64)READ(task->stack) + size - __builtin_preserve_type_info(*(struct pt_regs *)0, 1));
}

static inline u32 state_of(struct task_struct *task) {
    return HAS_FIELD(task->__state) ? READ(task->__state) : READ(task->state);
}

static inline int is_main_thread(struct task_struct *task) { return READ(task->group_leader) == task; }

// The C library keeps a thread's own data here, above the stack of each thread that it starts.
static inline u64 thread_pointer(struct task_struct *task) {
    return HAS_FIELD(task->thread.fsbase) ? READ(task->thread.fsbase) : READ(task->thread.uw.tp_value);
}

// The kernel keeps at least this much free below the main thread's stack.
enum { MAIN_STACK_ROOM = 128 << 20 };

static inline u64 top_of_stack(struct task_struct *task) {
    return is_main_thread(task) ? READ(READ(task->mm)->start_stack) + sizeof(u64) : thread_pointer(task);
}

// The inode of prof's PID namespace, set by the loader.
const volatile u32 own_pid_namespace;
#define FIRST_PID_NAMESPACE 0xeffffffcU

// The id that perf's records give a task, which is 0 outside prof's namespace.
static inline __attribute__((always_inline)) u32 find_visible_id(struct task_struct *task) {
    enum { DEEPEST_NAMESPACE = 32 };
    if (own_pid_namespace == FIRST_PID_NAMESPACE) {
        return READ(task->pid);
    }
    const struct pid *pid = READ(task->thread_pid);
    u32 last_level = READ(pid->level);
    const struct upid *number = pid->numbers;
    for (u32 level = 0; level <= DEEPEST_NAMESPACE && level <= last_level; level++) {
        if (READ(READ(number->ns)->ns.inum) == own_pid_namespace) {
            return READ(number->nr);
        }
        number = (const void *)((const char *)number + __builtin_preserve_type_info(*number, 1));
    }
    return 0;
}

static __attribute__((noinline)) u32 visible_id(struct task_struct *task) { return find_visible_id(task); }

static inline u32 visible_process_id(struct task_struct *task) { return visible_id(READ(task->group_leader)); }
