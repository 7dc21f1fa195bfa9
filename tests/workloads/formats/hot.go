// One hot call, from a function that is itself inlined, to one that is too large to inline without a profile.
package main

import "os"

func mix(x uint64) uint64 {
	for i := 0; i < 20; i++ {
		x ^= x<<13 + x>>7 + x<<17 + x>>3 + x<<5
		x ^= x<<11 + x>>9 + x<<19 + x>>2 + x<<6
		x ^= x<<12 + x>>8 + x<<18 + x>>4 + x<<7
		x ^= x<<14 + x>>6 + x<<16 + x>>5 + x<<8
	}
	return x
}

func step(x uint64) uint64 {
	x++
	return mix(x) // hot
}

func main() {
	x := mix(uint64(len(os.Args))) // cold
	for i := 0; i < 2_000_000; i++ {
		x = step(x)
	}
	if x == 0 {
		os.Exit(1)
	}
}
