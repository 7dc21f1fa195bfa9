// meddle HOW PROGRAM ARGUMENT...: changes the machine under a recording, and then runs the program.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SERVICE "/sys/fs/cgroup/service"
enum { DAY = 86400, PAGE = 4096 };

static void require(int succeeded, const char *what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

static void set(const char *path, const char *text) {
    require(write(open(path, O_WRONLY | O_CLOEXEC), text, strlen(text)) > 0, path);
}

static void step_clock(long seconds) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    now.tv_sec += seconds;
    require(clock_settime(CLOCK_REALTIME, &now) == 0, "clock_settime");
}

static void step_ahead(void) { step_clock(DAY); }
static void step_back(void) { step_clock(-DAY); }

static void move_to_cpu(void) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(3, &only);
    set("/sys/devices/system/cpu/cpu3/online", "1");
    require(sched_setaffinity(0, sizeof only, &only) == 0, "sched_setaffinity");
}

static void cycle_cpu(void) {
    set("/sys/devices/system/cpu/cpu3/online", "0");
    move_to_cpu();
}

static void restart_service(void) {
    require(rmdir(SERVICE) == 0 && mkdir(SERVICE, 0755) == 0, SERVICE);
    set(SERVICE "/cgroup.procs", "0");
}

// Records its own mappings as `perf record` does, and fails if one claims a build id that nobody here asked for.
static void record_beside(void) {
    struct perf_event_attr wish = {
        .type = PERF_TYPE_SOFTWARE, .size = sizeof wish, .config = PERF_COUNT_SW_DUMMY, .mmap = 1, .mmap2 = 1};
    int event = syscall(SYS_perf_event_open, &wish, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    char *ring = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0), first_page[PAGE];
    int file = open("/disk/framed", O_RDONLY | O_CLOEXEC);
    require(ring != MAP_FAILED && read(file, first_page, PAGE) == PAGE, "/disk/framed");
    require(mmap(0, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, file, 0) != MAP_FAILED, "mmap");
    const struct perf_event_header *record = (void *)(ring + PAGE);
    require(record->type == PERF_RECORD_MMAP2, "no record of the mapping");
    require(!(record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID), "the record is flagged as holding a build id");
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*meddle)(void);
    } ways[] = {{"ahead", step_ahead}, {"back", step_back},          {"online", move_to_cpu},
                {"cycle", cycle_cpu},  {"restart", restart_service}, {"record", record_beside}};
    for (size_t i = 0; argc >= 3 && i < sizeof ways / sizeof *ways; i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            sleep(1);
            ways[i].meddle();
            sleep(2);
            require(execv(argv[2], argv + 2) == 0, argv[2]);
        }
    }
    return 2;
}
