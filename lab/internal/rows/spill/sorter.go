// Package spill sorts any number of records in a fixed amount of memory. What
// does not fit goes to a temporary file in sorted runs, which are merged as
// they are read.
package spill

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/latelab/latelab/internal/rank"
	"github.com/latelab/latelab/internal/temp"
)

const (
	// Records lie in blocks, and are found by the block's number and their place in it.
	blockBits = 16
	blockSize = 1 << blockBits
	maxBlocks = 1 << (31 - blockBits)

	// itemCost is what a record takes besides its bytes: its item, room to sort
	// that, and the slack of a growing slice.
	itemCost = 40
)

// A Sorter orders records by their keys, compared as bytes. Records with equal
// keys keep the order in which they were added.
type Sorter struct {
	memory int64
	count  int64

	// The records that are not yet in a run.
	blocks      [][]byte
	spare       [][]byte
	items, room []rank.Item
	held        int64 // bytes

	shelf  *temp.Shelf
	runs   []temp.Item
	sealed bool
}

// NewSorter returns a sorter that holds about so many bytes, and spills into
// dir, or into the system's temporary folder if that is empty.
func NewSorter(memory int64, dir string) *Sorter {
	return &Sorter{memory: memory, shelf: temp.NewShelf(dir)}
}

// Len returns the number of records added.
func (s *Sorter) Len() int64 { return s.count }

// Close frees the memory and the file. It does nothing to a nil Sorter.
func (s *Sorter) Close() {
	if s != nil {
		s.shelf.Close()
		*s = Sorter{}
	}
}

// Add copies a record in. It must not be called after [Sorter.Read].
func (s *Sorter) Add(key, value []byte) error {
	size := len(key) + len(value) + 2*binary.MaxVarintLen32
	if s.held > s.memory || len(s.blocks) == maxBlocks {
		if err := s.spill(); err != nil {
			return err
		}
	}
	last := len(s.blocks) - 1
	if last < 0 || len(s.blocks[last])+size > blockSize {
		s.blocks = append(s.blocks, s.newBlock(size))
		last++
	}
	block := s.blocks[last]
	s.items = append(s.items, rank.Item{Key: word(key, 0), Row: int32(last<<blockBits | len(block))})
	s.blocks[last] = AppendRecord(block, key, value)
	s.held += itemCost
	s.count++
	return nil
}

func (s *Sorter) newBlock(size int) []byte {
	s.held += int64(max(size, blockSize))
	if n := len(s.spare); n > 0 && size <= blockSize {
		block := s.spare[n-1]
		s.spare = s.spare[:n-1]
		return block
	}
	return make([]byte, 0, max(size, blockSize))
}

// record returns the bytes that start with an item's record.
func (s *Sorter) record(item rank.Item) []byte {
	return s.blocks[item.Row>>blockBits][item.Row&(blockSize-1):]
}

func (s *Sorter) key(item rank.Item) []byte {
	key, _, _ := splitRecord(s.record(item))
	return key
}

func (s *Sorter) sort() {
	s.room = slices.Grow(s.room[:0], len(s.items))[:len(s.items)]
	s.sortFrom(s.items, 0)
}

// sortFrom sorts items whose keys agree in their first bytes, and which hold the
// eight that follow. Comparing whole keys would miss the cache at every step.
func (s *Sorter) sortFrom(items []rank.Item, agreed int) {
	if !rising(items) {
		rank.SortWith(items, s.room)
	}
	for from, to := 0, 0; from < len(items); from = to {
		for to < len(items) && items[to].Key == items[from].Key {
			to++
		}
		if to-from > 1 {
			s.breakTies(items[from:to], agreed+8)
		}
	}
}

func (s *Sorter) breakTies(items []rank.Item, agreed int) {
	const deepest = 512
	shortest, longest := len(s.key(items[0])), 0
	for i := range items {
		key := s.key(items[i])
		items[i].Key = word(key, agreed)
		shortest, longest = min(shortest, len(key)), max(longest, len(key))
	}
	switch {
	case longest > agreed && agreed < deepest:
		s.sortFrom(items, agreed)
	case longest > agreed || shortest < longest:
		slices.SortStableFunc(items, func(a, b rank.Item) int { return bytes.Compare(s.key(a), s.key(b)) })
	}
}

func rising(items []rank.Item) bool {
	for i := 1; i < len(items); i++ {
		if items[i].Key < items[i-1].Key {
			return false
		}
	}
	return true
}

// spill puts the records in memory on the shelf, as one sorted run.
func (s *Sorter) spill() error {
	s.sort()
	run, err := s.shelf.Put(func(w io.Writer) (err error) {
		for k := 0; k < len(s.items) && err == nil; k++ {
			record := s.record(s.items[k])
			_, _, size := splitRecord(record)
			_, err = w.Write(record[:size])
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, block := range s.blocks {
		if cap(block) == blockSize {
			s.spare = append(s.spare, block[:0])
		}
	}
	clear(s.blocks)
	s.runs = append(s.runs, run)
	s.blocks, s.items, s.held = s.blocks[:0], s.items[:0], 0
	return nil
}

// Read ends the adding, and returns a reader of all the records in order. Once
// the first call has returned, any number of goroutines may call it again.
func (s *Sorter) Read() (*Reader, error) {
	if !s.sealed {
		if err := s.seal(); err != nil {
			return nil, err
		}
	}
	if s.runs == nil {
		return &Reader{sorter: s}, nil
	}
	return s.merge()
}

func (s *Sorter) seal() error {
	if s.runs == nil {
		s.sort()
	} else {
		if err := s.spill(); err != nil {
			return err
		}
		s.blocks, s.items = nil, nil
	}
	s.sealed, s.spare, s.room = true, nil, nil
	return nil
}
