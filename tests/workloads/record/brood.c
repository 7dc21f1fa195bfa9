// brood: starts 20 children at once, and prints their ids. Each waits, and then becomes ./spin for 20 ms.
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    for (int count = 0; count < 20; count++, usleep(500)) {
        int child = fork();
        if (!child) return sleep(2), execl("./spin", "spin", "20", NULL);
        dprintf(1, "%d\n", child);
    }
    while (wait(0) > 0) continue;
}
