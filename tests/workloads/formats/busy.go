// Writes cpu.pb.gz and heap.pb.gz, with Go's own profiler.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
)

var kept [][]byte

//go:noinline
func spin() (sum int) {
	for i := 0; i < 400_000_000; i++ {
		sum += i ^ sum
	}
	return
}

//go:noinline
func grow() {
	for i := 0; i < 100; i++ {
		kept = append(kept, make([]byte, 1<<16))
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	pprof.Do(context.Background(), pprof.Labels("tenant", "acme"), func(context.Context) { spin() })
	pprof.StopCPUProfile()
	grow()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
