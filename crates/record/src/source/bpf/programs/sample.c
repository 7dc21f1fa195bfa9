// The entries to `sample.h` for perf's own events.
#define CONTEXT bpf_perf_event_data
#include "sample.h"

SECTION("perf_event/tick") int on_tick(void *context) { return on_sample(context, 0); }

SECTION("perf_event/switch") int on_switch(void *context) { return on_sample(context, 1); }
