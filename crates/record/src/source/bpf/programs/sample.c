// The entries to `sample.h`, one for each kind of event.
#include "sample.h"

SECTION("perf_event/tick") int on_tick(void *context) { return on_sample(context, 0); }

SECTION("perf_event/switch") int on_switch(void *context) { return on_sample(context, 1); }

SECTION("uprobe/probe") int on_probe(void *context) { return on_probe_hit(context); }
