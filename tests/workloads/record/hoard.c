// hoard: holds more blocks than prof has room to follow.
#include <stdlib.h>

int main(void) {
    for (int count = 0; count < 270000; count++) *(volatile char *)malloc(1) = 0;
}
