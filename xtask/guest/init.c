// The only service of a guest. It carries out /steps, a step a line with tabs between its words:
//
//   write PATH TEXT
//   module PATH
//   mkdir PATH
//   mount TYPE SOURCE PATH
//   setcap PATH CAPABILITIES
//   run USER MEMLOCK AMBIENT-CAPABILITIES PROGRAM ARGUMENT...
//   beside PROGRAM ARGUMENT...      runs as root until the next step has ended
//
// What a step prints goes to the console, followed by a line "@@ STATUS".
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_WORDS = 64, SECONDS_PER_STEP = 180 };

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        _exit(125);
    }
}

// The capabilities that a text names, in either case.
static __u64 capabilities_in(const char *text) {
#define BIT(name) (strcasestr(text, #name) ? 1ull << name : 0)
    return BIT(CAP_PERFMON) | BIT(CAP_IPC_LOCK) | BIT(CAP_SYSLOG) | BIT(CAP_SYS_PTRACE) | BIT(CAP_SYS_ADMIN) |
           BIT(CAP_CHECKPOINT_RESTORE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_BPF);
}

static void grant_to_file(const char *path, __u64 set) {
    struct vfs_cap_data data = {VFS_CAP_REVISION_2 | VFS_CAP_FLAGS_EFFECTIVE, {{set, 0}, {set >> 32, 0}}};
    removexattr(path, "security.capability");
    require(!set || setxattr(path, "security.capability", &data, sizeof data, 0) == 0, "setxattr");
}

static void become(int user, __u64 ambient) {
    require(prctl(PR_SET_KEEPCAPS, 1) == 0 && setgid(user) == 0 && setuid(user) == 0, "setuid");
    if (user == 0)
        return;
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    __u32 low = ambient, high = ambient >> 32;
    struct __user_cap_data_struct sets[] = {{low, low, low}, {high, high, high}};
    require(syscall(SYS_capset, &header, sets) == 0, "capset");
    for (int bit = 0; bit < 64; bit++)
        require(!(ambient >> bit & 1) || prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, bit, 0, 0) == 0, "prctl");
}

static void carry_out(char **words) {
    if (strcmp(words[0], "write") == 0) {
        require(write(open(words[1], O_WRONLY), words[2], strlen(words[2])) > 0, words[1]);
    } else if (strcmp(words[0], "module") == 0) {
        require(syscall(SYS_finit_module, open(words[1], O_RDONLY), "", 0) == 0, words[1]);
    } else if (strcmp(words[0], "mkdir") == 0) {
        require(mkdir(words[1], 0755) == 0, words[1]);
    } else if (strcmp(words[0], "mount") == 0) {
        require(mount(words[2], words[3], words[1], 0, NULL) == 0, words[3]);
    } else if (strcmp(words[0], "setcap") == 0) {
        grant_to_file(words[1], capabilities_in(words[2]));
    } else {
        struct rlimit memlock = {atol(words[2]), atol(words[2])};
        require(setrlimit(RLIMIT_MEMLOCK, &memlock) == 0, "setrlimit");
        become(atoi(words[1]), capabilities_in(words[3]));
        alarm(SECONDS_PER_STEP);
        require(execv(words[4], words + 4) == 0, words[4]);
    }
}

// The step writes to a pipe, so that prof prints what it would in a script.
static int step(char **words) {
    int output[2], status;
    require(pipe2(output, O_CLOEXEC) == 0, "pipe");
    pid_t child = fork();
    if (child == 0) {
        dup2(output[1], STDOUT_FILENO);
        dup2(output[1], STDERR_FILENO);
        carry_out(words);
        _exit(0);
    }
    close(output[1]);
    char buffer[4096];
    for (ssize_t size; (size = read(output[0], buffer, sizeof buffer)) > 0;)
        fwrite(buffer, 1, size, stdout);
    close(output[0]);
    waitpid(child, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int main(void) {
    const char *mounts[][2] = {{"proc", "/proc"}, {"sysfs", "/sys"}, {"devtmpfs", "/dev"}, {"tmpfs", "/tmp"}};
    umask(0);
    for (size_t i = 0; i < sizeof mounts / sizeof *mounts; i++) {
        mkdir(mounts[i][1], 0755);
        require(mount(mounts[i][0], mounts[i][1], mounts[i][0], 0, NULL) == 0, mounts[i][1]);
    }
    require(mkdir("/tmp/work", 0777) == 0 && chdir("/tmp/work") == 0, "/tmp/work");

    FILE *steps = fopen("/steps", "re");
    require(steps != NULL, "/steps");
    pid_t beside = 0;
    for (char line[4096]; fgets(line, sizeof line, steps);) {
        char *words[MAX_WORDS + 1] = {strtok(line, "\t\n")};
        for (int i = 1; i < MAX_WORDS && (words[i] = strtok(NULL, "\t\n")); i++) {
        }
        int starts_beside = strcmp(words[0], "beside") == 0;
        printf("\n@@ %d\n", starts_beside ? posix_spawn(&beside, words[1], NULL, NULL, words + 1, environ) : step(words));
        fflush(stdout);
        if (beside > 0 && !starts_beside) {
            kill(beside, SIGKILL);
            waitpid(beside, NULL, 0);
            beside = 0;
        }
    }
    sleep(1);
    return reboot(RB_POWER_OFF);
}
