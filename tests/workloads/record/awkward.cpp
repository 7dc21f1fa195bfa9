// awkward: calls 1,000 times each function whose first instruction does not tell its calls.
#include "burn.h"

struct Node { Node *next; } list[10], *volatile head = list, *volatile found;
struct Shared { int count; } shared;
struct Plain { int count; } plain;
struct Base { FRAME virtual ~Base() { STAY(); } };
Base *volatile object;

FRAME Node *last(Node *it) { Node *at; do at = it; while ((it = it->next)); return at; }
FRAME void retain(Shared *it) { __atomic_fetch_add(&it->count, 1, __ATOMIC_RELAXED); }
FRAME void retain(Plain *it) { it->count++; }
#ifdef __x86_64__
asm(".globl count_down; .type count_down,@function; count_down: dec %edi; js 1f; nop; jmp count_down; 1: ret; .size count_down,.-count_down");
#endif
FRAME int width(int x) { return x * 3; }
int height(int) __attribute__((alias("_Z5widthi")));

int main() {
    for (int i = 0; i < 9; i++) list[i].next = list + i + 1;
    for (int i = 0; i < 1000; i++) {
        found = last(head), retain(&shared), retain(&plain), object = new Base, delete object;
        plain.count += i % 2 ? width(i) : height(i);
    }
}
