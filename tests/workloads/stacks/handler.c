// The work is done in a signal handler; with an argument, on a stack of its own.
#include "work.h"
FRAME void handle(int signal) { BURN(3000000 + signal); }
FRAME void interrupted(void) { raise(SIGUSR1); STAY(); }
int main(int argc, char **argv) {
    stack_t stack = {.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
    struct sigaction action = {.sa_handler = handle, .sa_flags = argc > 1 ? SA_ONSTACK : 0};
    if (sigaltstack(&stack, 0) || sigaction(SIGUSR1, &action, 0)) return 1;
    for (start_clock(); running;) interrupted();
}
