// What the runtimes' parts of the BPF program share.
#pragma once
#include "../../record/src/source/bpf/programs/stack.h"

// A part of a copy carries the id of the runtime that wrote it, and each runtime numbers its own kinds of part.
// The ids are macros, since they end the names of programs.
#define NO_RUNTIME 0
#define CPYTHON 1
#define V8 2
#define PHP 3
#define RUBY 4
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
