// mapper turns|many|forks: ways of mapping a lot of code. `first.so` and `second.so` are `library.c`.
#include "burn.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

FRAME void own_work(void) { BURN(300); }

// Behind the back of its stopped parent, puts one library where another has been many times.
static void turns(void) {
    kill(getppid(), SIGSTOP);
    for (int i = 0; i < 4000; i++) dlclose(dlopen("./first.so", RTLD_NOW));
    ((void (*)(void))dlsym(dlopen("./second.so", RTLD_NOW), "second"))();
    own_work();
    creat("done", 0600);
    while (access("stay", F_OK) == 0) usleep(10000);
}

static void many(void) {
    char name[32];
    for (int i = 1; i <= 300; i++) sprintf(name, "./copy%d.so", i), dlopen(name, RTLD_NOW);
    ((void (*)(void))dlsym(dlopen(name, RTLD_NOW), "first"))();
    own_work();
}

static void forks(void) {
    int file = open("/proc/self/exe", O_RDONLY);
    for (int i = 0; i < 10000; i++) {
        mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0);
        if (i % 100 == 0) usleep(2000);
    }
    for (int i = 0; i < 1000; i++) {
        if (!vfork()) mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0), _exit(0);
        wait(0);
    }
}

int main(int argc, char **argv) {
    if (argc < 2) return 2;
    if (!strcmp(argv[1], "turns")) turns();
    if (!strcmp(argv[1], "many")) many();
    if (!strcmp(argv[1], "forks")) forks();
}
