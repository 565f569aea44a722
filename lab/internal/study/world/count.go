package world

import (
	"time"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/span"
)

// A Count is of some units, in the order of their places.
type Count struct {
	Units int64
	First int64 // the time of the first
	// Blocks is as in [part.Whole], and Ends holds where the last block of each length ends.
	Blocks map[time.Duration][]int64
	Ends   map[time.Duration]int64
}

func newCount(models []delays.Model) *Count {
	c := &Count{Blocks: map[time.Duration][]int64{}, Ends: map[time.Duration]int64{}}
	for _, model := range models {
		noteBlocks(model, c.Blocks)
	}
	return c
}

// next counts a unit whose first event is at a time.
func (c *Count) next(first int64) {
	if c.Units == 0 {
		c.First = first
	}
	for length, starts := range c.Blocks {
		if starts == nil || first >= c.Ends[length] {
			_, c.Ends[length] = span.Grid{Size: length}.Cell(first)
			c.Blocks[length] = append(starts, c.Units)
		}
	}
	c.Units++
}

// Add counts the units that follow c's.
func (c *Count) Add(later Count) {
	for length, starts := range later.Blocks {
		for k, start := range starts {
			if k > 0 || c.Units == 0 || later.First >= c.Ends[length] {
				c.Blocks[length] = append(c.Blocks[length], c.Units+start)
			}
		}
		if len(starts) > 0 {
			c.Ends[length] = later.Ends[length]
		}
	}
	c.Units += later.Units
}

// noteBlocks gives blocks an entry for each length that a model resamples.
func noteBlocks(model delays.Model, blocks map[time.Duration][]int64) {
	switch model := model.(type) {
	case delays.Resample:
		blocks[model.Block] = nil
	case delays.Chain:
		for _, stage := range model {
			noteBlocks(stage, blocks)
		}
	case delays.By:
		noteBlocks(model.Other, blocks)
		for _, stage := range model.Values {
			noteBlocks(stage, blocks)
		}
	}
}
