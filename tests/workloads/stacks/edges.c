// Functions that are all prologue and epilogue.
#include "work.h"
FRAME void inner(void) { STAY(); }
FRAME void middle(void) { volatile char local[64]; local[0] = 0; inner(); STAY(); }
FRAME void outer(void) { middle(); middle(); STAY(); }
int main(void) { for (start_clock(); running;) outer(); }
