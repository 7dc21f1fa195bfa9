// A usual call of `handle` takes 6 ms: 2 in `parse` and 4 asleep in `fetch`. One in a hundred also runs `compact` for
// 60 ms, and another one in a hundred sleeps 80 ms in `retry`.
//
// `tail` makes 300 such calls, with a pause after each. `tail joined` pauses only after every tenth, `tail bursts` calls
// `parse` alone in bursts of different sizes, and `tail stuck` sleeps once for 2.5 s. In `tail pool`, three idle threads
// and a stuck one wait in the same function.
#include "burn.h"
#include <pthread.h>
#include <string.h>
#include <unistd.h>

FRAME void parse(void) { BURN(2); }
FRAME void compact(void) { BURN(60); }
FRAME void fetch(void) { usleep(4000); STAY(); }
FRAME void retry(void) { usleep(80000); STAY(); }
FRAME void await_request(void) { usleep(1000); STAY(); }
FRAME void stuck(void) { usleep(2500000); STAY(); }

FRAME void await_event(void) { pause(); STAY(); }
FRAME void *idle(void *unused) { await_event(); STAY(); return unused; }
FRAME void take_lock(void) { await_event(); STAY(); }

FRAME void handle(int number) {
    parse();
    fetch();
    if (number % 100 == 25) compact();
    if (number % 100 == 75) retry();
    STAY();
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    if (strcmp(mode, "stuck") == 0) return stuck(), 0;
    if (strcmp(mode, "pool") == 0) {
        for (int i = 0; i < 3; i++) pthread_create(&(pthread_t){0}, 0, idle, 0);
        take_lock();
    }
    int is_bursts = strcmp(mode, "bursts") == 0, is_joined = strcmp(mode, "joined") == 0;
    for (int number = 0; number < 300; number++) {
        is_bursts ? parse() : handle(number);
        if (is_bursts ? number % 100 < 20 : !is_joined || number % 10 == 9) await_request();
    }
    await_request();
}
