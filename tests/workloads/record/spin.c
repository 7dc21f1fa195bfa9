// spin MILLISECONDS: main;outer;inner.
#include "burn.h"
#include <stdlib.h>

FRAME void inner(long duration) { BURN(duration); }
FRAME void outer(long duration) { inner(duration); STAY(); }
int main(int argc, char **argv) { outer(argc > 1 ? atol(argv[1]) : 600000); }
