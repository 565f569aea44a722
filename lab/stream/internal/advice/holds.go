package advice

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Late events come in bursts, so what another period loses is found by redrawing blocks
// of time, twice over. A log is redrawn from the blocks of this one, since this one
// is only a sample too. A period is then redrawn from the blocks of that log.
//
// No redraw has a burst that is worse than the log's own worst, although another period may.
// So to hold nine times in ten, a watermark must hold in more than nine tenths of the redraws.
const (
	draws       = 1000
	heldInDraws = 0.97
)

// redraws are periods, each made of blocks.
type redraws struct {
	*tuner
	blocks []int   // by their first slices
	drawn  []int32 // one period after another, as indexes of blocks
}

func (t *tuner) newRedraws(blocks []int) redraws {
	r := redraws{tuner: t, blocks: blocks}
	random := rand.New(rand.NewPCG(uint64(len(blocks)), 1))
	log := map[int]int32{} // the places of the redrawn log that the period has used
	for i := 0; i < draws*t.timeline.perPeriod && len(blocks) > 0; i++ {
		if i%t.timeline.perPeriod == 0 {
			clear(log)
		}
		place := random.IntN(len(blocks))
		if _, filled := log[place]; !filled {
			log[place] = random.Int32N(int32(len(blocks)))
		}
		r.drawn = append(r.drawn, log[place])
	}
	return r
}

// shares returns what each redrawn period loses at a point. One with no events is left out.
func (r redraws) shares(p point) (shares []float64) {
	blocks := make([]count, len(r.blocks))
	for i, first := range r.blocks {
		blocks[i] = sum(p.slices[first:min(first+r.timeline.perBlock, len(p.slices))])
	}
	for period := range slices.Chunk(r.drawn, r.timeline.perPeriod) {
		var c count
		for _, block := range period {
			c.add(blocks[block])
		}
		if c.outOf > 0 {
			shares = append(shares, p.besides+(1-p.besides)*c.share())
		}
	}
	return shares
}

// holds returns the share of redrawn periods that are within the limit on loss at a point.
func (r redraws) holds(p point) float64 {
	shares := r.shares(p)
	all := len(shares)
	return float64(len(slices.DeleteFunc(shares, func(share float64) bool { return share > *r.budget.MaxLost }))) / float64(max(all, 1))
}

// unlucky returns twice the loss that one redrawn period in a hundred passes, which leaves room for a worse burst than the log has.
func (r redraws) unlucky(p point) float64 {
	shares := r.shares(p)
	if slices.Sort(shares); len(shares) == 0 {
		return 0
	}
	return min(2*shares[len(shares)*99/100], 1)
}

// holding returns the shortest round watermark, from least on, that holds on other periods like some blocks.
// If losses that no watermark saves rule that out, it is the shortest that holds about as often as any.
func (t *tuner) holding(l *losses, blocks []int, least time.Duration) point {
	r, last := t.newRedraws(blocks), l.points[len(l.points)-1]
	wanted := heldInDraws * r.holds(last)
	for _, p := range l.points {
		if p.delay >= least && r.holds(p) >= wanted {
			return p
		}
	}
	return last
}
