// The entry to `sample.h` for a probe on a function.
#define CONTEXT bpf_user_pt_regs_t
#include "sample.h"

SECTION("uprobe/probe") int on_probe(void *context) { return on_probe_hit(context); }
