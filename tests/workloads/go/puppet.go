// Prints "ready", and then answers each command with "done" and a number. Needs Go 1.19 or later.
//
//	gc N        calls runtime.GC N times
//	churn MS    makes garbage in two goroutines, and waits for the last cycle to end
//	keep MB     keeps that much more alive
//	limit MB    sets the memory limit
//	stats N     calls ReadMemStats N times
//	dump N      dumps every goroutine's stack N times
//	profile N   takes the goroutine profile N times
//	procs N     sets GOMAXPROCS
//	sleepers N  starts N goroutines that sleep deep in their stacks
//	spin MS     stops the world while a goroutine is in a loop with no call in it; 0 is for ever
//	recurse MS  adds up numbers in growing stacks under the CPU profiler, and answers how many sums were wrong
//	account     prints a line of JSON, with the runtime's own figures
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"time"
)

type node struct {
	next *node
	rest [7]*node
}

var kept []*node

func chain(length int) (head *node) {
	for i := 0; i < length; i++ {
		head = &node{next: head}
	}
	return
}

func inParallel(ms int, work func()) {
	until := time.Now().Add(time.Duration(ms) * time.Millisecond)
	var workers sync.WaitGroup
	for i := 0; i < 2; i++ {
		workers.Add(1)
		go func() {
			defer workers.Done()
			for time.Now().Before(until) {
				work()
			}
		}()
	}
	workers.Wait()
}

//go:noinline
func collect() {
	runtime.GC()
}

//go:noinline
func pollMemory() (stats runtime.MemStats) {
	runtime.ReadMemStats(&stats)
	return
}

//go:noinline
func dumpGoroutines(buffer []byte) {
	runtime.Stack(buffer, true)
}

//go:noinline
func sleepAt(depth int, started *sync.WaitGroup) {
	if depth == 0 {
		started.Done()
		select {}
	}
	sleepAt(depth-1, started)
}

//go:noinline
func countDown(rounds uint64, hasStarted *uint32) (sum uint64) {
	atomic.StoreUint32(hasStarted, 1)
	for ; rounds > 0; rounds-- {
		sum = sum*31 + rounds
	}
	return
}

//go:noinline
func checkSums(rounds uint64, hasStarted *uint32) {
	countDown(rounds, hasStarted)
}

func spin(ms int) {
	const trial = 20_000_000
	began := time.Now()
	countDown(trial, new(uint32))
	rounds := uint64(trial * float64(ms) / 1e3 / time.Since(began).Seconds())
	if ms == 0 {
		rounds = math.MaxUint64
	}
	var hasStarted uint32
	go checkSums(rounds, &hasStarted)
	for atomic.LoadUint32(&hasStarted) == 0 {
	}
	pollMemory()
}

//go:noinline
func sumTo(n int) int {
	if n == 0 {
		pollMemory()
		runtime.KeepAlive(chain(4000))
		return 0
	}
	return n + sumTo(n-1)
}

func recurse(ms int) int {
	var wrong int32
	pprof.StartCPUProfile(io.Discard)
	defer pprof.StopCPUProfile()
	var calls int32
	inParallel(ms, func() {
		// Each depth brings the end of a new stack to another place in the runtime.
		n, sum := int(atomic.AddInt32(&calls, 1)%2000), make(chan int)
		go func() { sum <- sumTo(n) }()
		if <-sum != n*(n+1)/2 {
			atomic.AddInt32(&wrong, 1)
		}
	})
	return int(wrong)
}

// The count of a histogram's samples, and the least and most that they can add up to.
type histogram struct {
	Count           uint64
	LeastNs, MostNs float64
}

// Nil if this version has none of that name.
func readHistogram(name string) *histogram {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	if sample[0].Value.Kind() != metrics.KindFloat64Histogram {
		return nil
	}
	var sum histogram
	read := sample[0].Value.Float64Histogram()
	for i, count := range read.Counts {
		if count > 0 {
			sum.Count += count
			sum.LeastNs += float64(count) * math.Max(read.Buckets[i], 0) * 1e9
			sum.MostNs += float64(count) * read.Buckets[i+1] * 1e9
		}
	}
	return &sum
}

// It stops the world once, and counts that.
func account() int {
	stats := pollMemory()
	pauseNs := map[uint32]uint64{}
	for number := stats.NumGC; number > 0 && len(pauseNs) < len(stats.PauseNs); number-- {
		pauseNs[number] = stats.PauseNs[(number-1)%uint32(len(stats.PauseNs))]
	}
	json.NewEncoder(os.Stdout).Encode(map[string]any{
		"version":     runtime.Version(),
		"cycles":      stats.NumGC,
		"pause_ns":    pauseNs,
		"gc_stops":    readHistogram("/gc/pauses:seconds"),
		"gc_stopping": readHistogram("/sched/pauses/stopping/gc:seconds"),
		"other_stops": readHistogram("/sched/pauses/total/other:seconds"),
	})
	return int(stats.NumGC)
}

func repeat(count int, action func()) {
	for i := 0; i < count; i++ {
		action()
	}
}

func obey(command string, n int) int {
	switch command {
	case "gc":
		repeat(n, collect)
	case "churn":
		inParallel(n, func() { runtime.KeepAlive(chain(1000)) })
		collect()
	case "keep":
		repeat(n*16, func() { kept = append(kept, chain(1024)) })
	case "limit":
		debug.SetMemoryLimit(int64(n) << 20)
	case "stats":
		repeat(n, func() { pollMemory() })
	case "dump":
		buffer := make([]byte, 1<<16)
		repeat(n, func() { dumpGoroutines(buffer) })
	case "profile":
		repeat(n, func() { pprof.Lookup("goroutine").WriteTo(io.Discard, 1) })
	case "procs":
		return runtime.GOMAXPROCS(n)
	case "sleepers":
		var started sync.WaitGroup
		started.Add(n)
		repeat(n, func() { go sleepAt(40, &started) })
		started.Wait()
	case "spin":
		spin(n)
	case "recurse":
		return recurse(n)
	case "account":
		return account()
	default:
		panic("unknown command " + command)
	}
	return 0
}

func main() {
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var command string
		var n int
		fmt.Sscan(lines.Text(), &command, &n)
		fmt.Println("done", obey(command, n))
	}
}
