package timeline

import "sort"

// A job that is behind its topic reads it out of order, so an event's arrival no longer
// tells its stage. It still reads each partition in order, and so each has a list of its own.

// A Stretch is a partition's events from one on, which the job read in one stage and for one backfill.
type Stretch struct {
	Arrival int64
	Turn    int64
	Stage   int
	Read    int64 // when the job read the first
}

// stretchOf returns the stretch that holds event i.
func (t *Timeline) stretchOf(e Events, i int) Stretch {
	queue := t.Queues[0]
	if e.Partition != nil {
		queue = t.Queues[e.Partition[i]]
	}
	return queue[sort.Search(len(queue), func(k int) bool {
		return queue[k].Arrival > e.Arrival[i] || queue[k].Arrival == e.Arrival[i] && queue[k].Turn > e.Turn[i]
	})-1]
}

// enqueue notes the stage in which an event has been read.
func (r *Recorder) enqueue(e Read, stage int) {
	queue, next := &r.timeline.Queues[e.Partition], Stretch{e.Arrival, e.Turn, stage, e.At}
	if n := len(*queue); n > 0 && r.alike((*queue)[n-1], next) {
		return
	}
	if *queue = append(*queue, next); stage == len(r.timeline.Stages)-1 {
		r.inNewest = append(r.inNewest, e.Partition)
	}
}

func (r *Recorder) alike(a, b Stretch) bool {
	return a.Stage == b.Stage && (r.rules.Backfill.Size == 0 || r.rules.backfillAt(a.Read) == r.rules.backfillAt(b.Read))
}

// fold gives the events of a stage that is not kept to the one before it.
func (r *Recorder) fold(stage int) {
	for _, partition := range r.inNewest {
		queue := r.timeline.Queues[partition]
		from := sort.Search(len(queue), func(k int) bool { return queue[k].Stage >= stage })
		kept := queue[:from]
		for _, s := range queue[from:] {
			if s.Stage--; len(kept) == 0 || !r.alike(kept[len(kept)-1], s) {
				kept = append(kept, s)
			}
		}
		r.timeline.Queues[partition] = kept
	}
}
