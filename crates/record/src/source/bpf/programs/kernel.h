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
// Keeps the compiler from moving a check away from the register that the verifier follows.
#define PIN(variable) __asm__ volatile("" : "+r"(variable))

#define MAP(name, kind, key_type, value_type, entries)                                                                 \
    struct {                                                                                                           \
        int (*type)[kind];                                                                                             \
        int (*key_size)[sizeof(key_type)];                                                                             \
        int (*value_size)[sizeof(value_type)];                                                                         \
        int (*max_entries)[entries];                                                                                   \
    } name SECTION(".maps")

enum { MAP_HASH = 1, MAP_ARRAY = 2, MAP_PERF_EVENT_ARRAY = 4, MAP_PERCPU_ARRAY = 6, MAP_LRU_HASH = 9, MAP_RING = 27 };
enum { NO_SUCH_ENTRY = -2 };
#define CURRENT_CPU 0xffffffffULL

struct pt_regs {
    unsigned long sp, bp, ip;
} RELOCATED;

struct mm_struct {
    unsigned long start_stack;
} RELOCATED;

struct vm_area_struct {
    unsigned long vm_end;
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
static u64 (*const bpf_get_current_pid_tgid)(void) = (void *)14;
static long (*const bpf_perf_event_output)(void *context, void *map, u64 cpu, void *data, u64 size) = (void *)25;
static long (*const bpf_get_stack)(void *context, void *to, u32 size, u64 flags) = (void *)67;
static long (*const bpf_probe_read_user)(void *to, u32 size, u64 from) = (void *)112;
static long (*const bpf_probe_read_kernel)(void *to, u32 size, const void *from) = (void *)113;
static long (*const bpf_seq_write)(void *file, const void *data, u32 size) = (void *)127;
static long (*const bpf_ringbuf_output)(void *ring, void *data, u64 size, u64 flags) = (void *)130;
static long (*const bpf_get_task_stack)(struct task_struct *task, void *to, u32 size, u64 flags) = (void *)141;
static struct task_struct *(*const bpf_get_current_task_btf)(void) = (void *)158;
static struct pt_regs *(*const bpf_task_pt_regs)(struct task_struct *task) = (void *)175;
static long (*const bpf_find_vma)(struct task_struct *task, u64 at, void *callback, void *data,
                                  u64 flags) = (void *)180;
static long (*const bpf_loop)(u32 rounds, void *callback, void *data, u64 flags) = (void *)181;
static long (*const bpf_copy_from_user_task)(void *to, u32 size, u64 from, struct task_struct *task,
                                             u64 flags) = (void *)191;

enum { CONTINUE, BREAK };

static inline u64 min(u64 left, u64 right) { return left < right ? left : right; }

static inline void *of_this_cpu(void *map) {
    u32 only = 0;
    return bpf_map_lookup_elem(map, &only);
}

// The C library keeps a thread's own data here, above the stack of each thread that it starts.
static inline u64 thread_pointer(struct task_struct *task) {
    return HAS_FIELD(task->thread.fsbase) ? task->thread.fsbase : task->thread.uw.tp_value;
}

// The kernel keeps at least this much free below the main thread's stack.
enum { MAIN_STACK_ROOM = 128 << 20 };

static inline u64 top_of_stack(struct task_struct *task) {
    return task->group_leader == task ? task->mm->start_stack + sizeof(u64) : thread_pointer(task);
}

// The inode of prof's PID namespace, set by the loader.
const volatile u32 own_pid_namespace;
#define FIRST_PID_NAMESPACE 0xeffffffcU

// The id that perf's records give a task, which is 0 outside prof's namespace.
static __attribute__((noinline)) u32 visible_id(struct task_struct *task) {
    enum { DEEPEST_NAMESPACE = 32 };
    if (own_pid_namespace == FIRST_PID_NAMESPACE) {
        return task->pid;
    }
    struct pid *pid = task->thread_pid;
    const struct upid *number = pid->numbers;
    for (u32 level = 0; level <= DEEPEST_NAMESPACE && level <= pid->level; level++) {
        struct pid_namespace *namespace = 0;
        u32 inode = 0, id = 0;
        bpf_probe_read_kernel(&namespace, sizeof(void *), &number->ns);
        bpf_probe_read_kernel(&inode, sizeof inode, &namespace->ns.inum);
        if (inode == own_pid_namespace) {
            bpf_probe_read_kernel(&id, sizeof id, &number->nr);
            return id;
        }
        number = (const void *)((const char *)number + __builtin_preserve_type_info(*number, 1));
    }
    return 0;
}
