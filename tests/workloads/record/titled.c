// titled ARGUMENT: like a server, it forks a worker that writes a title over its arguments.
#include "burn.h"
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

FRAME void serve(void) { BURN(700); }
FRAME void supervise(void) { BURN(50); }

int main(int argc, char **argv) {
    supervise();
    if (fork() == 0) {
        memset(argv[0], 0, argv[1] + strlen(argv[1]) - argv[0]);
        strcpy(argv[0], "db: worker");
        serve();
    }
    wait(0);
}
