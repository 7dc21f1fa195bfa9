// The tests name lines of this file.
volatile int sink;

static inline __attribute__((always_inline)) void inner(int n) {
    sink = n * 3;
}

static inline __attribute__((always_inline)) void middle(int n) {
    inner(n + 1);
    sink = n;
}

static __attribute__((noinline)) void hidden(int n) {
    for (int i = 0; i < n; i++)
        middle(i);
}

int main(int argc, char **argv) {
    hidden(argc);
    return argv == 0;
}
