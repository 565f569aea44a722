package metrics

import (
	"context"
	"math/bits"
	"math/rand/v2"
	"sync"

	"github.com/latelab/latelab/internal/parallel"
)

const (
	redrawSeed = 0x6c6174656c6162

	laneStep   = 128  // the kernels take lanes in multiples of this
	sheetLanes = 1024 // so many lanes' running sums fit the first-level cache

	// A pick that would raise a weight above maxWeight is made again; that happens to one block in 10¹³.
	// It lets the kernels add burst rows in single bytes.
	maxWeight = 15
	burst     = 255 / maxWeight

	// rotateAbove is the most blocks for which every draw is stored apart.
	rotateAbove = 1 << 15
)

// Redraws are the draws of a bootstrap. Each picks as many blocks as there are, with replacement,
// and a block's weight is how often it was picked. They depend on nothing but the number of blocks.
//
// A byte for each block and draw would be gigabytes for millions of blocks. So above rotateAbove
// blocks, the draws of a sheet share one such pick: the blocks sit at a round table in random order,
// and each draw passes the weights on by one seat. Each draw is still a pick with replacement,
// and two draws' weights correlate no more than independent ones do.
type Redraws struct {
	draws    int
	lanes    int       // in each sheet
	sheets   [][]uint8 // the weights of a block are the lanes that start at its seat
	seats    []uint32
	kernels  kernels
	laneRows int // a group of more rows is judged draw by draw, lest a lane overflow

	scratches sync.Pool // shared by all groups
}

// NewRedraws makes the draws, of which there may be none.
func NewRedraws(blocks, draws int, pool *parallel.Pool) *Redraws {
	r := &Redraws{draws: draws, kernels: fastest(), laneRows: maxLaneRows}
	if draws == 0 {
		return r
	}
	r.lanes = min((draws+laneStep-1)/laneStep*laneStep, sheetLanes)
	r.sheets = make([][]uint8, (draws+r.lanes-1)/r.lanes)
	r.seats = make([]uint32, blocks)
	if blocks > rotateAbove {
		r.rotate(pool)
	} else {
		r.store(pool)
	}
	return r
}

func (r *Redraws) store(pool *parallel.Pool) {
	for b := range r.seats {
		r.seats[b] = uint32(b * r.lanes)
	}
	for i := range r.sheets {
		r.sheets[i] = make([]uint8, len(r.seats)*r.lanes)
	}
	const together = 64 // draws to a task: a cache line of each block
	each(pool, (r.draws+together-1)/together, func(task int) {
		weights := make([]uint8, len(r.seats))
		for draw := task * together; draw < min((task+1)*together, r.draws); draw++ {
			pick(weights, draw)
			sheet, lane := r.sheets[draw/r.lanes], draw%r.lanes
			for b, w := range weights {
				sheet[b*r.lanes+lane] = w
			}
		}
	})
}

func (r *Redraws) rotate(pool *parallel.Pool) {
	source := rand.NewPCG(redrawSeed, 1<<63)
	for b := range r.seats {
		other := below(source, b+1)
		r.seats[b] = r.seats[other]
		r.seats[other] = uint32(b)
	}
	each(pool, len(r.sheets), func(i int) {
		weights := make([]uint8, len(r.seats), len(r.seats)+r.lanes)
		pick(weights, i)
		r.sheets[i] = append(weights, weights[:r.lanes]...)
	})
}

// pick counts, for each block, how often one draw picks it.
func pick(weights []uint8, draw int) {
	clear(weights)
	source := rand.NewPCG(redrawSeed, uint64(draw)*0x9e3779b97f4a7c15)
	for left := len(weights); left > 0; {
		if b := below(source, len(weights)); weights[b] < maxWeight {
			weights[b]++
			left--
		}
	}
}

func below(source *rand.PCG, n int) int {
	high, _ := bits.Mul64(source.Uint64(), uint64(n))
	return int(high)
}

// Weight is how often a draw picked a block.
func (r *Redraws) Weight(block, draw int) int {
	return int(r.sheets[draw/r.lanes][int(r.seats[block])+draw%r.lanes])
}

// Sums gives, for each draw, the sum of weight(blocks[i]) × values[i].
func (r *Redraws) Sums(blocks []int32, values []float64) []float64 {
	if r.none() {
		return nil
	}
	sums := make([]float64, len(r.sheets)*r.lanes)
	for s, sheet := range r.sheets {
		for i := 0; i < len(blocks); {
			block, value := blocks[i], 0.0
			for ; i < len(blocks) && blocks[i] == block; i++ {
				value += values[i]
			}
			if value != 0 {
				r.kernels.addScaled(sums[s*r.lanes:][:r.lanes], sheet[r.seats[block]:][:r.lanes], value)
			}
		}
	}
	return sums[:r.draws]
}

func (r *Redraws) none() bool { return r == nil || r.draws == 0 }

// each runs tasks that cannot fail. The pool hands a panic back as an error, so it is raised again.
func each(pool *parallel.Pool, n int, do func(i int)) {
	if err := pool.Each(context.Background(), n, func(i int) error { do(i); return nil }); err != nil {
		panic(err)
	}
}
