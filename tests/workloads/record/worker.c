// A forked worker that takes its name after some work, as in a server's pool.
#include "burn.h"
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

FRAME void before(void) { BURN(50); }
FRAME void after(void) { BURN(100); }
int main(void) {
    if (!fork()) before(), prctl(PR_SET_NAME, "pooled"), after();
    wait(0);
}
