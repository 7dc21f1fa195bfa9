package main

import "os"

//go:noinline
func hashAll(count int) (hash int) {
	for i := 0; i < count; i++ {
		hash = hash*31 ^ i
	}
	return
}

//go:noinline
func route() int { return hashAll(100000) & 1 }

func main() {
	odd := 0
	for i := 0; i < 3000; i++ {
		odd += route()
	}
	os.Exit(odd / 10000)
}
