// The entries to `sample.h` for perf's own events.
#define CONTEXT bpf_perf_event_data
#include "dispatch.h"

// No other program of a perf event can run on this CPU before the variant has ended.
static inline __attribute__((always_inline)) int enter(void *context, u32 is_at_switch) {
    struct outbox *outbox = of_this_cpu(&outboxes);
    if (!outbox) {
        return KEEP_SAMPLE;
    }
    outbox->is_at_switch = is_at_switch;
    return dispatch(context);
}

SECTION("perf_event/tick") int on_tick(void *context) { return enter(context, 0); }

SECTION("perf_event/switch") int on_switch(void *context) { return enter(context, 1); }

#define COPIER(runtime, ...)                                                                                           \
    SECTION("perf_event/copy") int VARIANT(copy, runtime)(void *context) { return on_sample(context, runtime); }
EACH_VARIANT(COPIER)
