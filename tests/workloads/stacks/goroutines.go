// Goroutines in known places, which no thread is in. It writes the runtime's own dump to own.txt, and then `ready`.
//
// `debit` and `credit` each hold the lock that the other wants, and as many as the first argument says wait in `spare`.
// With a second argument, others never stay in one place.
package main

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var left, right sync.Mutex
var haveFirst sync.WaitGroup

//go:noinline
func takeBoth(first, second *sync.Mutex) {
	first.Lock()
	haveFirst.Done()
	haveFirst.Wait()
	second.Lock()
}

func debit()  { takeBoth(&left, &right) }
func credit() { takeBoth(&right, &left) }

// Both are inlined.
func nextJob(jobs chan int) int { return <-jobs }
func spare(jobs chan int)       { nextJob(jobs) }

func either(one, other chan int) {
	select {
	case <-one:
	case other <- 1:
	}
}

func descend(depth int) {
	if depth == 0 {
		time.Sleep(time.Hour)
	} else {
		descend(depth - 1)
	}
}

func polled() {
	reader, writer, _ := os.Pipe()
	reader.Read(make([]byte, 1))
	writer.Close()
}

func blocked() {
	var ends [2]int
	syscall.Pipe(ends[:])
	syscall.Read(ends[0], make([]byte, 1))
}

// The two paths have frames of the same sizes, so a stack that changed while it was read would mix them.
//
//go:noinline
func eastInner() { runtime.Gosched() }

//go:noinline
func westInner() { runtime.Gosched() }

//go:noinline
func eastOuter() { eastInner() }

//go:noinline
func westOuter() { westInner() }

func restless() {
	for {
		eastOuter()
		westOuter()
	}
}

// It has no frame, and only a signal takes it off its thread.
//
//go:noinline
func spin() {
	for {
	}
}

func spinner() { spin() }

func startMoving() {
	for i := 0; i < 3; i++ {
		go restless()
		go spinner()
	}
}

func dump() string {
	text := make([]byte, 1<<26)
	return string(text[:runtime.Stack(text, true)])
}

func areInPlace(spares int) bool {
	text := dump()
	places := map[string]int{"[chan receive": spares, "sync.(*Mutex).Lock": 2, "[select": 1, "[sleep": 1, "[IO wait": 1, "[syscall": 1}
	for place, count := range places {
		if strings.Count(text, place) < count {
			return false
		}
	}
	return !strings.Contains(text, "[runnable") && !strings.Contains(text, "[GC ")
}

func main() {
	spares, _ := strconv.Atoi(os.Args[1])
	jobs := make(chan int)
	for i := 0; i < spares; i++ {
		go spare(jobs)
	}
	haveFirst.Add(2)
	go debit()
	go credit()
	go either(make(chan int), make(chan int))
	go descend(30)
	go polled()
	go blocked()
	for !areInPlace(spares) {
		time.Sleep(10 * time.Millisecond)
	}
	// Go notes since when a goroutine waits only when it collects.
	runtime.GC()
	runtime.GC()
	os.WriteFile("own.txt", []byte(dump()), 0o644)
	if len(os.Args) > 2 {
		startMoving()
	}
	os.WriteFile("ready", nil, 0o644)
	time.Sleep(time.Hour)
}
