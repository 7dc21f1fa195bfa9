// Runs the program on its standard input from a memfd, so that it has no path.
#define _GNU_SOURCE
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int file = memfd_create("work", 0);
    while (sendfile(file, 0, 0, 1 << 20) > 0) {}
    return fexecve(file, argv, environ);
}
