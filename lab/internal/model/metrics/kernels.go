package metrics

import (
	"math"
	"slices"
)

// maxLaneRows is the most rows whose weights are sure to fit a lane.
const maxLaneRows = math.MaxInt32 / maxWeight

// A tally is the running sums of one sheet's draws, a lane for each.
type tally struct {
	kernels
	sheet              []uint8
	seen, found, spare []int32
	area               []float64
}

func (t *tally) reset(r *Redraws, sheet []uint8) {
	t.kernels, t.sheet = r.kernels, sheet
	t.seen, t.found, t.spare = zeros(t.seen, r.lanes), zeros(t.found, r.lanes), zeros(t.spare, r.lanes)
	t.area = zeros(t.area, r.lanes)
}

func zeros[T int32 | float64](s []T, n int) []T {
	s = slices.Grow(s[:0], n)[:n]
	clear(s)
	return s
}

// add adds the weights of any number of rows to sum.
func (t *tally) add(sum []int32, seats []uint32) {
	for rows := range slices.Chunk(seats, burst) {
		t.addRows(sum, t.sheet, rows)
	}
}

// count returns the total weight of some rows. The next call overwrites it.
func (t *tally) count(seats []uint32) []int32 {
	clear(t.spare)
	t.add(t.spare, seats)
	return t.spare
}

// kernels are the loops over lanes, whose number is a multiple of laneStep. Each set gives the same bits.
type kernels struct {
	// addRows adds the weights of up to burst rows to sum.
	addRows func(sum []int32, sheet []uint8, seats []uint32)
	// precisionStep takes in up to burst rows, misses and hits together, and adds hits × precision to area.
	precisionStep func(area []float64, seen, found []int32, sheet []uint8, misses, hits []uint32)
	// addProduct adds weight × count × factor to sum.
	addProduct func(sum []float64, counts []int32, weights []uint8, factor float64)
	// addScaled adds weight × value to sum.
	addScaled func(sum []float64, weights []uint8, value float64)
}

func portable() kernels { return kernels{addRows, precisionStep, addProduct, addScaled} }
