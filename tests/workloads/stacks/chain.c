// main;outer;middle;inner, and nothing else.
#include "work.h"
FRAME void inner(void) { BURN(1000000); }
FRAME void middle(void) { inner(); STAY(); }
FRAME void outer(void) { middle(); STAY(); }
int main(void) { for (start_clock(); running;) outer(); }
