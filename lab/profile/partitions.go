package profile

import (
	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/results"
)

// newestTimes holds the newest event time of each of some streams, numbered from 0.
type newestTimes []int64

// disorder takes a stream's next event, and returns how far it is behind the newest.
func (n *newestTimes) disorder(stream int32, time int64) int64 {
	for int(stream) >= len(*n) {
		*n = append(*n, span.Always)
	}
	newest := &(*n)[stream]
	*newest = max(*newest, time)
	return *newest - time
}

// A partitionTally follows the disorder within partitions.
type partitionTally struct {
	newest     newestTimes
	outOfOrder int64
	disorder   lagSet
}

func (t *partitionTally) add(partitions []int32, times []int64, room *lagScratch) {
	disorders := room.disorders[:len(times)]
	for i, time := range times {
		disorders[i] = t.newest.disorder(partitions[i], time)
		t.outOfOrder += min(disorders[i], 1)
	}
	t.disorder.add(disorders)
}

// study returns nil if no event had a partition.
func (t *partitionTally) study() *results.Partitioned {
	if len(t.newest) == 0 {
		return nil
	}
	p := &results.Partitioned{OutOfOrder: t.outOfOrder}
	for _, newest := range t.newest {
		if newest != span.Always {
			p.Partitions++
		}
	}
	disorder := t.disorder.rank()
	p.Disorder = t.disorder.summary(disorder)
	p.Curve = completenessCurve(disorder)
	return p
}
