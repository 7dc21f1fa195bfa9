// phases STEADY SPIKE: burns that many milliseconds in each of two functions, one after the other.
#include "burn.h"
#include <stdlib.h>

FRAME void steady(long duration) { BURN(duration); }
FRAME void spike(long duration) { BURN(duration + 1); }

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    steady(atol(argv[1]));
    spike(atol(argv[2]));
    STAY();
}
