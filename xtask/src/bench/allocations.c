// allocations ROUNDS: once the file `go` exists, allocates and frees. It prints the seconds of CPU time for a round.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
    enum { LIVE = 1000 };
    static void *volatile blocks[LIVE];
    long rounds = argc > 1 ? atol(argv[1]) : 1;
    while (access("go", F_OK) != 0) {
        usleep(10000);
    }
    clock_t start = clock();
    for (long round = 0; round < rounds; round++) {
        free(blocks[round % LIVE]);
        blocks[round % LIVE] = malloc(16 << round % 9);
    }
    printf("%g\n", (double)(clock() - start) / CLOCKS_PER_SEC / (double)rounds);
}
