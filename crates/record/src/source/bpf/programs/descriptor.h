// Finds the file or socket that a thread is about to wait for. `records/descriptor.rs` reads this format.
//
// Only names and addresses are read, never what is in a file or a message.
#pragma once
#include "report.h"

// A further `enum subject`.
enum { DESCRIPTOR = RUNNABLE + 1 };
enum { SYSTEM_CALLS = 512, NAME_ROOM = 512, LONGEST_PART = 256, MOST_PARTS = 24, UNIX_PATH = 108 };
enum { FILE_TYPE = 0170000, SOCKET_FILE = 0140000, PIPE_FILE = 0010000 };
enum { UNIX_FAMILY = 1, INET_FAMILY = 2, INET6_FAMILY = 10 };

// How a system call names what it waits for. The loader fills this in, since the numbers differ between machines.
enum naming { NAMES_NONE, NAMES_FIRST, NAMES_POLLED };
MAP(namings, MAP_ARRAY, u32, u32, SYSTEM_CALLS);

enum sort { WHOLE_PATH, CUT_PATH, PATHLESS, PIPE, UNIX_SOCKET, CONNECTED, ACCEPTED, UNCONNECTED };

// The report's `count` says how much of `bytes` is sent.
struct description {
    struct report report;
    u16 sort, socket_type, port, unused;
    // The parts of a path from the last to the first, each ended by a zero; or a name; or an address.
    u8 bytes[NAME_ROOM + LONGEST_PART];
};

MAP(descriptions, MAP_PERCPU_ARRAY, u32, struct description, 1);

// NOLINTBEGIN(bugprone-reserved-identifier): the kernel's names. The loader ignores what follows three underscores.
struct pt_regs___x86 {
    unsigned long orig_ax, di, si;
    u16 cs;
} RELOCATED;

struct pt_regs___arm {
    u64 regs[2], pstate, orig_x0;
    int syscallno;
} RELOCATED;

struct qstr {
    const unsigned char *name;
} RELOCATED;

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
} RELOCATED;

struct vfsmount {
    struct dentry *mnt_root;
} RELOCATED;

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
} RELOCATED;

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
} RELOCATED;

struct inode {
    u16 i_mode;
    unsigned long i_ino;
} RELOCATED;

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
} RELOCATED;

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
} RELOCATED;

struct files_struct {
    struct fdtable *fdt;
} RELOCATED;

struct task_struct___files {
    struct files_struct *files;
} RELOCATED;

struct in6_addr {
    u8 unread[16];
} RELOCATED;

struct sock_common {
    u32 skc_daddr, skc_rcv_saddr;
    u16 skc_dport, skc_num, skc_family;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} RELOCATED;

struct sock {
    struct sock_common __sk_common;
    u32 sk_max_ack_backlog;
} RELOCATED;

struct socket {
    short type;
    struct sock *sk;
} RELOCATED;

struct unix_address {
    int len;
} RELOCATED;

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
} RELOCATED;
// NOLINTEND(bugprone-reserved-identifier)

static long (*const bpf_probe_read_kernel_str)(void *to, u32 size, const void *from) = (void *)115;

// The descriptor in the current thread's system call, or -1. The calls of 32-bit code have other numbers.
static inline u32 descriptor_in_call(const struct pt_regs *registers) {
    enum { X86_64_BIT_CODE = 0x33, ARM_32_BIT_CODE = 0x10, NONE = -1 };
    const struct pt_regs___x86 *x86 = (const void *)registers;
    const struct pt_regs___arm *arm = (const void *)registers;
    int is_x86 = HAS_FIELD(x86->orig_ax);
    u32 call = is_x86 ? READ(x86->orig_ax) : READ(arm->syscallno);
    const u32 *naming = bpf_map_lookup_elem(&namings, &call);
    if (!naming || *naming == NAMES_NONE ||
        (is_x86 ? READ(x86->cs) != X86_64_BIT_CODE : READ(arm->pstate) & ARM_32_BIT_CODE)) {
        return NONE;
    }
    u64 first = is_x86 ? READ(x86->di) : READ(arm->orig_x0);
    if (*naming == NAMES_FIRST) {
        return first;
    }
    u32 polled = 0, count = is_x86 ? READ(x86->si) : READ(arm->regs[1]);
    return count == 1 && bpf_probe_read_user(&polled, sizeof polled, first) == 0 ? polled : NONE;
}

// Of the current thread. The system call keeps the file open for as long as the thread waits.
static __attribute__((noinline)) struct file *awaited_file(struct task_struct *task) {
    u32 descriptor = has_user_space(task) ? descriptor_in_call(registers_of(task)) : -1;
    if ((int)descriptor < 0) {
        return 0;
    }
    const struct fdtable *table = READ(READ(((struct task_struct___files *)task)->files)->fdt);
    return descriptor < READ(table->max_fds) ? (void *)kernel_value(READ(table->fd) + descriptor, sizeof(u64)) : 0;
}

// This and the next two give the size of what they put in `bytes`.
static __attribute__((noinline)) u64 describe_path(struct file *file, struct description *out) {
    const struct dentry *entry = READ(file->f_path.dentry);
    const struct mount *mount = (const void *)((char *)READ(file->f_path.mnt) - OFFSET(mount, mnt));
    // In memory, the verifier does not follow the size from round to round.
    volatile u32 *size = &out->report.count;
    *size = 0;
    out->sort = CUT_PATH;
#pragma nounroll
    for (int part = 0; part < MOST_PARTS; part++) {
        if (entry == READ(mount->mnt.mnt_root)) {
            const struct mount *outer = READ(mount->mnt_parent);
            if (outer == mount) {
                out->sort = WHOLE_PATH;
                break;
            }
            entry = READ(mount->mnt_mountpoint);
            mount = outer;
            continue;
        }
        u64 used = *size;
        PIN(used);
        if (used >= NAME_ROOM) {
            break;
        }
        long copied = bpf_probe_read_kernel_str(out->bytes + used, LONGEST_PART, READ(entry->d_name.name));
        if (copied <= 0) {
            break;
        }
        *size = used + copied;
        const struct dentry *parent = READ(entry->d_parent);
        if (parent == entry) {
            out->sort = part == 0 ? PATHLESS : CUT_PATH;
            break;
        }
        entry = parent;
    }
    return *size;
}

// One end of a connection has the name, if any has.
static inline u64 describe_unix_socket(const struct unix_sock *socket, struct description *out) {
    out->sort = UNIX_SOCKET;
    if (!HAS_FIELD(socket->addr)) {
        return 0;
    }
    const struct unix_address *address = READ(socket->addr);
    address = address ? address : READ(((const struct unix_sock *)READ(socket->peer))->addr);
    u64 size = (u64)READ(address->len) - sizeof(u16);
    PIN(size);
    // A `sockaddr_un` follows the length, and its path follows its family.
    const u8 *path = (const u8 *)&address->len + sizeof(int) + sizeof(u16);
    return size <= UNIX_PATH && bpf_probe_read_kernel(out->bytes, size, path) == 0 ? size : 0;
}

// The port is the server's, since a client's differs with each connection.
static inline u64 describe_inet_socket(const struct sock *socket, u16 family, struct description *out) {
    const struct sock_common *common = &socket->__sk_common;
    u16 remote_port = __builtin_bswap16(READ(common->skc_dport));
    // An accepted socket inherits the backlog of its listener.
    out->sort = !remote_port ? UNCONNECTED : READ(socket->sk_max_ack_backlog) ? ACCEPTED : CONNECTED;
    out->port = out->sort == CONNECTED ? remote_port : READ(common->skc_num);
    if (family == INET_FAMILY) {
        *(u32 *)out->bytes = remote_port ? READ(common->skc_daddr) : READ(common->skc_rcv_saddr);
        return sizeof(u32);
    }
    if (!HAS_FIELD(common->skc_v6_daddr)) {
        return 0;
    }
    if (remote_port) {
        bpf_probe_read_kernel(out->bytes, sizeof(struct in6_addr), &common->skc_v6_daddr);
    } else {
        bpf_probe_read_kernel(out->bytes, sizeof(struct in6_addr), &common->skc_v6_rcv_saddr);
    }
    return sizeof(struct in6_addr);
}

static __attribute__((noinline)) u64 describe(struct file *file, struct description *out) {
    const struct inode *inode = READ(file->f_inode);
    u16 type = READ(inode->i_mode) & FILE_TYPE;
    out->socket_type = out->port = 0;
    if (type == SOCKET_FILE) {
        const struct socket *socket = READ(file->private_data);
        const struct sock *inner = READ(socket->sk);
        u16 family = READ(inner->__sk_common.skc_family);
        out->socket_type = READ(socket->type);
        if (family == UNIX_FAMILY) {
            return describe_unix_socket((const void *)inner, out);
        }
        if (family == INET_FAMILY || family == INET6_FAMILY) {
            return describe_inet_socket(inner, family, out);
        }
    }
    u64 size = describe_path(file, out);
    if (type == PIPE_FILE && out->sort == PATHLESS) {
        out->sort = PIPE;
        *(u64 *)out->bytes = READ(inode->i_ino);
        return sizeof(u64);
    }
    return size;
}
