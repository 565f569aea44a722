package boost

import (
	"math"
	"math/bits"
)

// A cell sums the gradients of some rows. It is as wide as a vector register.
type cell struct{ g, h, rows, _ float64 }

func (c cell) plus(d cell) cell  { return cell{g: c.g + d.g, h: c.h + d.h, rows: c.rows + d.rows} }
func (c cell) minus(d cell) cell { return cell{g: c.g - d.g, h: c.h - d.h, rows: c.rows - d.rows} }

// value is the Newton step for c's rows, before the learning rate.
func (c cell) value() float64 { return -c.g / (c.h + 1e-15) }

// loss is what that step changes, doubled: −G²/H.
func (c cell) loss() float64 { return float64(c.g * c.value()) }

func (c cell) canBeLeaf() bool { return c.rows >= minLeafRows && c.h >= minLeafHess }

// kernels are the loops where training and scoring spend their time. Each set gives the same bits.
type kernels struct {
	// logistic writes the gradients of log loss at the given odds.
	logistic func(out []gradient, odds, labels []float64)
	// accumulate adds each row to its bin of each feature; firsts has those features' first cells.
	accumulate func(histogram []cell, firsts []int, panel [][panelWidth]uint8, gradients []gradient, rows []int32)
	// subtract takes part from whole, cell by cell.
	subtract func(whole, part []cell)
	// bestCut finds how many of the leading bins to send left: the fewest that gain the most.
	// Its gain is 0 if no cut is allowed or none gains.
	bestCut func(bins []cell, total *cell, loss float64) (count int, gain float64)
	// partition moves the rows with bin − shift ≤ last to the front, and counts them.
	// Both sides keep their order. The spare has room for all rows.
	partition func(rows, spare []int32, bins []uint8, shift, last uint8) int
	// sumLeaves gives each row start plus, tree by tree, the first leaf that all its runs of masks leave open.
	sumLeaves func(out []float64, start float64, values [][32]float64, masks []uint32, runs []int32, runsPerRow int)
}

// treeStep is how many trees' masks are combined at once.
const treeStep = 8

// cutStep is how many cuts are weighed at once. Empty bins pad a feature to a multiple of it.
const cutStep = 4

func portable() kernels {
	return kernels{logistic, accumulate, subtract, bestCut, partition, sumLeaves}
}

func logistic(out []gradient, odds, labels []float64) {
	for i := range out {
		p := odds[i] / (1 + odds[i])
		out[i] = gradient{float32(p - labels[i]), float32(p * (1 - p))}
	}
}

func accumulate(histogram []cell, firsts []int, panel [][panelWidth]uint8, gradients []gradient, rows []int32) {
	for _, row := range rows {
		g, h, bins := float64(gradients[row].g), float64(gradients[row].h), panel[row][:len(firsts)]
		for f, first := range firsts {
			c := &histogram[first+int(bins[f])]
			c.g += g
			c.h += h
			c.rows++
		}
	}
}

func subtract(whole, part []cell) {
	for i := range whole {
		whole[i] = whole[i].minus(part[i])
	}
}

func bestCut(bins []cell, total *cell, loss float64) (count int, gain float64) {
	var left cell
	for i, c := range bins {
		left = left.plus(c)
		if right := total.minus(left); left.canBeLeaf() && right.canBeLeaf() {
			if g := loss - left.loss() - right.loss(); g > gain {
				count, gain = i+1, g
			}
		}
	}
	return count, gain
}

func partition(rows, spare []int32, bins []uint8, shift, last uint8) int {
	return partitionRest(rows, spare, bins, shift, last, 0, 0)
}

// partitionRest goes on after done rows, of which so many went left.
func partitionRest(rows, spare []int32, bins []uint8, shift, last uint8, done, left int) int {
	right := done - left
	for _, row := range rows[done:] {
		rows[left], spare[right] = row, row
		goesRight := int(uint32(int32(last)-int32(bins[row]-shift)) >> 31) // a branch here would be a coin toss
		left += 1 - goesRight
		right += goesRight
	}
	copy(rows[left:], spare[:right])
	return left
}

func sumLeaves(out []float64, start float64, values [][32]float64, masks []uint32, runs []int32, runsPerRow int) {
	for i := range out {
		sum, row := start, runs[i*runsPerRow:][:runsPerRow]
		for t := 0; t < len(values); t += 4 {
			var a, b, c, d uint32 = math.MaxUint32, math.MaxUint32, math.MaxUint32, math.MaxUint32
			for _, run := range row {
				m := (*[4]uint32)(masks[int(run)+t:])
				a, b, c, d = a&m[0], b&m[1], c&m[2], d&m[3]
			}
			v := (*[4][32]float64)(values[t:])
			sum = sum + v[0][firstLeaf(a)] + v[1][firstLeaf(b)] + v[2][firstLeaf(c)] + v[3][firstLeaf(d)]
		}
		out[i] = sum
	}
}

func firstLeaf(open uint32) int { return bits.TrailingZeros32(open) & 31 }
