// What the runtimes' parts of the BPF program share.
#pragma once
#include "../../record/src/source/bpf/programs/stack.h"

// A part of a copy carries the id of the runtime that wrote it, and each runtime numbers its own kinds of part.
enum runtime_id { CPYTHON = 1, V8 };
#define FIRST_KIND(runtime) ((runtime) << 8)

// A program defines it if prof throws many of its copies away, so that none may rely on an earlier one.
#ifndef COPIES_MAY_BE_DROPPED
#define COPIES_MAY_BE_DROPPED 0
#endif

// `layout.rs` writes it.
struct runtime {
    u64 id;
    // A structure of that runtime's own.
    u64 layout[31];
};

// By process id.
MAP(runtimes, MAP_HASH, u32, struct runtime, 16384);
