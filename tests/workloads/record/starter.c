// starter: starts one thread after another. Its first thread only sleeps.
#include <pthread.h>
#include <unistd.h>

static void *leave(void *unused) { return 0; }

static void *start_all(void *unused) {
    for (pthread_t thread;; pthread_join(thread, 0)) pthread_create(&thread, 0, leave, 0);
}

int main(void) {
    pthread_t thread;
    for (pthread_create(&thread, 0, start_all, 0);;) pause();
}
