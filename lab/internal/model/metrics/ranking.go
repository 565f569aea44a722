package metrics

import (
	"math"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

// A ranking is all that a metric can know of some scores' order.
type ranking struct {
	negatives, positives []uint32 // each row's seat in the redraws, highest score first
	steps                []step
}

// A step is a score that some positive row has. Its fields count rows.
type step struct {
	above     int32 // negatives with a higher score
	negatives int32 // negatives with this score or a higher one
	positives int32 // positives with this score or a higher one
}

// A class is the negative or the positive rows, highest score first.
type class struct {
	keys  []uint64 // ascending
	seats []uint32
}

// A ranker judges by order. It sorts the true scores once, and merges changed rows into them.
type ranker struct {
	metric  Metric
	redraws *Redraws
	labels  []float64
	blocks  []int32
	classes [2]class
	places  []int32 // of each row in its class
}

// A scratch is the memory of one call of with.
type scratch struct {
	classes [2]class
	steps   []step
	tally   tally
}

func newRanker(m Metric, r *Redraws, labels []float64, blocks []int32, scores []float64) *ranker {
	k := &ranker{metric: m, redraws: r, labels: labels, blocks: blocks, places: make([]int32, len(labels))}
	items := make([]rank.Item, len(scores))
	for i, score := range scores {
		items[i] = rank.Item{Key: ^rank.Key(score), Row: int32(i)}
	}
	rank.Sort(items)
	for _, item := range items {
		c := &k.classes[k.classOf(item.Row)]
		k.places[item.Row] = int32(len(c.keys))
		c.keys, c.seats = append(c.keys, item.Key), append(c.seats, k.seat(item.Row))
	}
	return k
}

func (k *ranker) classOf(row int32) int {
	if k.labels[row] != 0 {
		return 1
	}
	return 0
}

func (k *ranker) seat(row int32) uint32 {
	if k.redraws.none() {
		return 0
	}
	return k.redraws.seats[k.blocks[row]]
}

func (k *ranker) with(rows []int32, scores []float64) Values {
	s, ok := k.redraws.scratches.Get().(*scratch)
	if !ok {
		s = new(scratch)
	}
	defer k.redraws.scratches.Put(s)
	var moved [2][]rank.Item
	for i, row := range rows {
		c := k.classOf(row)
		moved[c] = append(moved[c], rank.Item{Key: ^rank.Key(scores[i]), Row: row})
	}
	for c := range moved {
		k.merge(&s.classes[c], &k.classes[c], moved[c])
	}
	s.steps = appendSteps(s.steps[:0], s.classes[0].keys, s.classes[1].keys)
	r := &ranking{s.classes[0].seats, s.classes[1].seats, s.steps}

	v := Values{Point: k.metric.point(r, nil, k.metric.alertRate)}
	if k.redraws.none() {
		return v
	}
	v.Draws = make([]float64, 0, len(k.redraws.sheets)*k.redraws.lanes)
	for _, sheet := range k.redraws.sheets {
		if len(k.labels) > k.redraws.laneRows {
			for lane := range k.redraws.lanes {
				v.Draws = append(v.Draws, k.metric.point(r, sheet[lane:], k.metric.alertRate))
			}
			continue
		}
		s.tally.reset(k.redraws, sheet)
		k.metric.lanes(r, &s.tally, k.metric.alertRate)
		v.Draws = append(v.Draws, s.tally.area...)
	}
	v.Draws = v.Draws[:k.redraws.draws]
	return v
}

// merge makes dst the class from, with the moved rows taken out and put in again at their new keys.
func (k *ranker) merge(dst, from *class, moved []rank.Item) {
	n := len(from.keys)
	gone := make([]uint64, n/64+1)
	for _, item := range moved {
		gone[k.places[item.Row]/64] |= 1 << (k.places[item.Row] % 64)
	}
	rank.Sort(moved)
	keys, seats := slices.Grow(dst.keys[:0], n)[:n], slices.Grow(dst.seats[:0], n)[:n]
	next, out := 0, 0
	keepUpTo := func(limit uint64) {
		for ; next < n && from.keys[next] <= limit; next++ {
			if gone[next/64]&(1<<(next%64)) == 0 {
				keys[out], seats[out] = from.keys[next], from.seats[next]
				out++
			}
		}
	}
	for _, item := range moved {
		keepUpTo(item.Key)
		keys[out], seats[out] = item.Key, k.seat(item.Row)
		out++
	}
	keepUpTo(math.MaxUint64)
	dst.keys, dst.seats = keys, seats
}

func appendSteps(steps []step, negatives, positives []uint64) []step {
	n := 0
	for p, key := range positives {
		if p+1 < len(positives) && positives[p+1] == key {
			continue
		}
		for n < len(negatives) && negatives[n] < key {
			n++
		}
		above := n
		for n < len(negatives) && negatives[n] == key {
			n++
		}
		steps = append(steps, step{int32(above), int32(n), int32(p + 1)})
	}
	return steps
}
