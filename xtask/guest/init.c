// The only service of a guest. It carries out /steps, a step a line with tabs between its words:
//
//   write PATH TEXT
//   module PATH
//   run USER MEMLOCK PROGRAM ARGUMENT...
//
// What a step prints goes to the console, followed by a line "@@ STATUS".
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 64, SECONDS_PER_STEP = 180 };

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        _exit(125);
    }
}

static void carry_out(char **words) {
    if (strcmp(words[0], "write") == 0) {
        require(write(open(words[1], O_WRONLY), words[2], strlen(words[2])) > 0, words[1]);
    } else if (strcmp(words[0], "module") == 0) {
        require(syscall(SYS_finit_module, open(words[1], O_RDONLY), "", 0) == 0, words[1]);
    } else {
        struct rlimit memlock = {atol(words[2]), atol(words[2])};
        require(setrlimit(RLIMIT_MEMLOCK, &memlock) == 0, "setrlimit");
        require(setgid(atoi(words[1])) == 0 && setuid(atoi(words[1])) == 0, "setuid");
        alarm(SECONDS_PER_STEP);
        require(execv(words[3], words + 3) == 0, words[3]);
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
    for (char line[4096]; fgets(line, sizeof line, steps);) {
        char *words[MAX_WORDS + 1] = {strtok(line, "\t\n")};
        for (int i = 1; i < MAX_WORDS && (words[i] = strtok(NULL, "\t\n")); i++) {
        }
        printf("\n@@ %d\n", step(words));
        fflush(stdout);
    }
    sleep(1);
    return reboot(RB_POWER_OFF);
}
