// calls [ROUNDS [FILE]]: each round, save() makes 3 writes and 3 calls of shop::Cart::add, and a child's note() one of
// each. With FILE there is no child, and the rounds begin once FILE exists.
#include "burn.h"
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int sink;
namespace shop {
struct Cart {
    static FRAME void add(int count) { write(sink, &count, 1), ({ STAY(); }); }
    static FRAME void add(double weight) { write(sink, &weight, 1), ({ STAY(); }); }
};
}

FRAME void save(int count) { shop::Cart::add(count), shop::Cart::add(count), shop::Cart::add(count * .5), ({ STAY(); }); }
FRAME void note(int count) { shop::Cart::add(count), ({ STAY(); }); }
FRAME void think(void) { BURN(100); }

int main(int argc, char **argv) {
    sink = open("/dev/null", O_WRONLY);
    while (argc < 2) save(1), usleep(1000);
    if (argc > 2) {
        while (access(argv[2], F_OK) != 0) usleep(10000);
        for (int round = 0; round < atoi(argv[1]); round++) save(round), usleep(1000);
        return 0;
    }
    int is_child = fork() == 0;
    wait(0);
    for (int round = 0; round < atoi(argv[1]); round++) is_child ? note(round) : save(round);
    if (!is_child) think();
}
