// plugged: loads ./bump.so, and calls it until it is ended.
#include <dlfcn.h>
#include <unistd.h>

int main(void) {
    void (*work)(void) = dlsym(dlopen("./bump.so", RTLD_NOW), "plugin_work");
    for (;;) work(), usleep(2000);
}
