// churn [ROUNDS]: allocates and frees as fast as it can, and prints the CPU seconds that this took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void *volatile last;

__attribute__((noinline)) void churn(void) { free(last = malloc(100)), last = 0; }

int main(int argc, char **argv) {
    for (int round = 0; argc < 2 || round < atoi(argv[1]); round++) churn();
    printf("%f\n", (double)clock() / CLOCKS_PER_SEC);
}
