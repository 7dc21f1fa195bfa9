// One busy function, which -DNAME names.
#include "burn.h"

void NAME(void) { BURN(300); }
