// contain HOW PROGRAM ARGUMENT...: runs prof as the first process of a container, and counts the probes that stay.
// With "kill", a first run is killed together with its janitor, and the second must sweep up after it.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACEFS "/sys/kernel/tracing"

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static int definitions(void) {
    FILE *listing = fopen(TRACEFS "/uprobe_events", "re");
    require(listing != NULL, TRACEFS);
    int count = 0;
    for (int letter; (letter = fgetc(listing)) != EOF;)
        count += letter == '\n';
    fclose(listing);
    return count;
}

static pid_t start_contained(char **command) {
    pid_t first = syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0);
    require(first >= 0, "clone");
    if (first == 0) {
        require(mount("proc", "/proc", "proc", 0, NULL) == 0, "/proc");
        require(execv(command[0], command) == 0, command[0]);
    }
    return first;
}

int main(int argc, char **argv) {
    int status = 0;
    require(argc > 2 && unshare(CLONE_NEWNS) == 0 && mount("none", TRACEFS, "tracefs", 0, NULL) == 0, TRACEFS);
    // The janitors of earlier cases may still be at work.
    while (definitions() > 0)
        sleep(1);
    if (strcmp(argv[1], "kill") == 0) {
        pid_t first = start_contained(argv + 2);
        while (definitions() < 10)
            usleep(10000);
        require(kill(first, SIGKILL) == 0 && waitpid(first, NULL, 0) == first && definitions() > 0, "kill");
    }
    waitpid(start_contained(argv + 2), &status, 0);
    printf("Definitions left: %d.\n", definitions());
    return status != 0;
}
