package profile

import (
	"math"
	"runtime"
	"slices"
	"sync"

	"github.com/latelab/latelab/internal/rank"
)

// keptLags holds lags so that their percentiles are exact. Most logs have times in whole
// milliseconds, so the short lags of that kind are only counted. The others take 4 bytes each,
// or 8 beyond 71 minutes, in runs that are sorted one by one.
type keptLags struct {
	seen   int
	counts []uint32 // by millisecond
	short  runs[uint32]
	long   runs[uint64]
}

// add takes lags, none of which is negative.
func (k *keptLags) add(lags []int64) {
	const mostCounts = 1 << 17
	// There may be thousands of small groups, so the counts take no more room than the lags would.
	if k.seen += len(lags); k.seen >= 2*len(k.counts) && len(k.counts) < mostCounts {
		k.counts = append(k.counts, make([]uint32, min(k.seen, mostCounts)-len(k.counts))...)
	}
	counts := k.counts
	for _, lag := range lags {
		switch ms := uint64(lag) / 1000; {
		case ms < uint64(len(counts)) && ms*1000 == uint64(lag):
			counts[ms]++
		case lag <= math.MaxUint32:
			k.short.add(uint32(lag))
		default:
			k.long.add(uint64(lag))
		}
	}
}

// sort readies the lags to be read, on all cores.
func (k *keptLags) sort() {
	k.short.sort()
	k.long.sort()
}

// counter returns a function that counts the lags from least, which is above 0, up to any wait from there to most.
func (k *keptLags) counter(least, most int64) func(wait int64) int64 {
	short, long := k.short.between(least, most), k.long.between(least, most)
	return func(wait int64) int64 {
		n := short.atMost(wait) + long.atMost(wait)
		for ms := (least + 999) / 1000; ms <= wait/1000 && ms < int64(len(k.counts)); ms++ {
			n += int64(k.counts[ms])
		}
		return n
	}
}

type runs[T uint32 | uint64] [][]T

const fullRun = 1 << 16 // lags, which are then sorted in the processor's cache

func (r *runs[T]) add(lag T) {
	if len(*r) == 0 {
		*r = append(*r, nil)
	} else if len((*r)[len(*r)-1]) == fullRun {
		*r = append(*r, make([]T, 0, fullRun))
	}
	last := &(*r)[len(*r)-1]
	*last = append(*last, lag)
}

func (r runs[T]) sort() {
	var workers sync.WaitGroup
	for first, cores := 0, runtime.GOMAXPROCS(0); first < min(cores, len(r)); first++ {
		workers.Go(func() {
			room := make([]T, fullRun)
			for i := first; i < len(r); i += cores {
				rank.SortNumbers(r[i], room)
			}
		})
	}
	workers.Wait()
}

// between returns the part of each run that lies from least to most.
func (r runs[T]) between(least, most int64) (parts runs[T]) {
	for _, run := range r {
		if part := run[countTo(run, least-1):countTo(run, most)]; len(part) > 0 {
			parts = append(parts, part)
		}
	}
	return parts
}

func (r runs[T]) atMost(wait int64) (n int64) {
	for _, run := range r {
		n += int64(countTo(run, wait))
	}
	return n
}

func countTo[T uint32 | uint64](run []T, wait int64) int {
	if uint64(wait) >= uint64(^T(0)) {
		return len(run)
	}
	n, _ := slices.BinarySearch(run, T(wait)+1)
	return n
}
