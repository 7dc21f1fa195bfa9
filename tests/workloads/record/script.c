// script [FILE]: many brief processes and a long one, once FILE exists. It prints the milliseconds of CPU time.
#include "burn.h"
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

FRAME void brief(void) { for (long i = 0; i < 400000; i++) __asm__ volatile("" : "+r"(i)); }
FRAME void lasting(void) { BURN(150); }

static double used(int who) {
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

static void run(void (*work)(void)) {
    if (fork() == 0) work(), _exit(0);
    wait(0);
}

int main(int argc, char **argv) {
    while (argc > 1 && access(argv[1], F_OK) != 0) usleep(10000);
    while (used(RUSAGE_CHILDREN) < 900) run(brief);
    run(lasting);
    printf("%f", used(RUSAGE_CHILDREN) + used(RUSAGE_SELF));
}
