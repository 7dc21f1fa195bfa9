// The entry to `sample.h` for a thread that wakes a target. `scheduler.c` hands over to it, and sends the sample.
#define CONTEXT bpf_raw_tracepoint_args
// That of a thread which an interrupt happens to meet is not used.
#define COPIES_MAY_BE_DROPPED 1
#include "dispatch.h"

SECTION("raw_tp/waker") int on_waker(void *context) { return dispatch(context); }

#define COPIER(runtime, ...)                                                                                           \
    SECTION("raw_tp/copy") int VARIANT(copy, runtime)(void *context) { return on_probe_hit(context, runtime); }
EACH_VARIANT(COPIER)
