// Long loops, whose step the verifier follows only once.
//
//     static long step(u32 round, struct state *state);   gives CONTINUE or BREAK
//     LOOP(step, state)
//     REPEAT(rounds, step, &state);
//
// `struct state` holds `copy`, and pointers into maps that `open_state(&state)` looks up.
#pragma once
#include "copy.h"

enum { CONTINUE, BREAK };

// `bpf_loop` came with Linux 5.17. Before that, the verifier follows every round, but takes a call of a global function
// on trust and checks that function alone. Such a function can be given only numbers and the program's context, which
// the verifier knows by the name of its structure. A program that defines CONTEXT as that name gets loops of this kind.
#ifdef CONTEXT

struct CONTEXT {
    u64 unread;
};

// The verifier follows twice this many rounds for a loop that may run its square.
enum { BATCH = 128 };

#define LOOP(step, state)                                                                                              \
    __attribute__((noinline)) int step##_once(struct CONTEXT *context, u32 round) {                                    \
        struct copy copy = {context, of_this_cpu(&outboxes)};                                                          \
        struct state resumed = {.copy = &copy};                                                                        \
        return copy.outbox && open_##state(&resumed) ? step(round, &resumed) : BREAK;                                  \
    }                                                                                                                  \
    __attribute__((noinline)) int step##_batch(struct CONTEXT *context, u32 first, u32 rounds) {                       \
        _Pragma("nounroll") for (u32 i = 0; i < BATCH; i++) {                                                          \
            if (first + i >= rounds || step##_once(context, first + i) != CONTINUE) {                                  \
                return BREAK;                                                                                          \
            }                                                                                                          \
        }                                                                                                              \
        return CONTINUE;                                                                                               \
    }                                                                                                                  \
    __attribute__((noinline)) int step##_loop(struct CONTEXT *context, u32 rounds) {                                   \
        _Pragma("nounroll") for (u32 first = 0; first < BATCH * BATCH; first += BATCH) {                               \
            if (step##_batch(context, first, rounds) != CONTINUE) {                                                    \
                return BREAK;                                                                                          \
            }                                                                                                          \
        }                                                                                                              \
        return CONTINUE;                                                                                               \
    }

#define REPEAT(rounds, step, state) step##_loop((state)->copy->context, rounds)

#else

static long (*const bpf_loop)(u32 rounds, void *callback, void *data, u64 flags) = (void *)181;

#define LOOP(step, state)
#define REPEAT(rounds, step, state) bpf_loop(rounds, step, state, 0)

#endif
