// hoard [CHILDREN]: holds more blocks than prof has room to follow, or has its children do that in turn.
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void hoard(int count) {
    while (count--) *(volatile char *)malloc(1) = 0;
}

int main(int argc, char **argv) {
    if (argc < 2) return hoard(270000), 0;
    for (int child = 0; child < atoi(argv[1]); child++, wait(0), usleep(300000))
        if (!fork()) hoard(270000 / atoi(argv[1])), _exit(0);
}
