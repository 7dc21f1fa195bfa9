// confine nobody|powerless|unlockable|seccomp COMMAND...: runs a command with less than root has.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {4, filter};
    int failed = argc < 3;
    if (failed) return 99;
    if (!strcmp(argv[1], "nobody")) failed = setgid(65534) || setuid(65534);
    if (!strcmp(argv[1], "powerless")) failed = prctl(PR_CAPBSET_DROP, CAP_SYS_ADMIN) || prctl(PR_CAPBSET_DROP, 38);
    if (!strcmp(argv[1], "unlockable")) failed = prctl(PR_CAPBSET_DROP, CAP_IPC_LOCK);
    if (!strcmp(argv[1], "seccomp")) failed = prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
    if (!failed) execvp(argv[2], argv + 2);
    return 99;
}
