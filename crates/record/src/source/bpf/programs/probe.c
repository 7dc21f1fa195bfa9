// The entry to `sample.h` for a probe on a function.
#define CONTEXT bpf_user_pt_regs_t
#include "dispatch.h"

SECTION("uprobe/probe") int on_probe(void *context) { return dispatch(context); }

#define COPIER(runtime, ...)                                                                                           \
    SECTION("uprobe/copy") int VARIANT(copy, runtime)(void *context) { return on_probe_hit(context, runtime); }
EACH_VARIANT(COPIER)
