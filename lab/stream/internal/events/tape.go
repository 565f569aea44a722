package events

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/policies"
)

// A Tape keeps events, without their values, to be played many times. They
// take about 10 bytes each, and all but the last few megabytes go to a temporary file.
type Tape struct {
	dir     string
	origins bool // rows and sides are kept too
	// partitions gives each side's partitions other numbers as they are played, unless it is nil there.
	partitions [2][]int32

	shelf       *temp.Shelf // nil until the tail has first filled
	shelved     []temp.Item
	writing     errgroup.Group
	tail, spare []byte
	n           int64

	records []record // of the frame being made
}

// A record is an event as small numbers. Its arrival, batch and row are steps from
// the event before.
type record [fields]uint64

const (
	arrivalField = iota
	lagField
	keyField // with the flags below it
	partitionField
	batchField
	rowField
	groupField
	fields
)

const (
	nullKeyFlag = 1 << iota
	rightFlag
	filteredFlag
	nullGroupFlag
	flagBits = iota
)

// A header opens each frame of a tape. Its records follow field by field, each in as
// many bytes as its largest value in the frame needs. Reading them then takes no branch.
type header struct {
	Count               uint32
	Widths              [fields]uint8
	Arrival, Batch, Row int64 // that the first steps start from
}

// size returns the bytes of the records, and 8 more, since each field is moved as a whole word.
func (h *header) size() (bytes int) {
	for _, width := range h.Widths {
		bytes += int(width) * int(h.Count)
	}
	return bytes + 8
}

// Len returns the number of events.
func (t *Tape) Len() int64 { return t.n }

// Take appends the events that have their times. It makes a tape a [Sink].
func (t *Tape) Take(_ *feed.Rows, c *Chunk) (err error) {
	const tailBytes = 4 << 20
	h := t.makeRecords(c)
	if t.tail, err = binary.Append(t.tail, binary.LittleEndian, h); err != nil {
		return err
	}
	at := len(t.tail)
	t.tail = slices.Grow(t.tail, h.size())[:at+h.size()]
	for field, width := range h.Widths {
		at = putColumn(t.tail, at, t.records, field, int(width))
	}
	if t.n += int64(h.Count); len(t.tail) < tailBytes {
		return nil
	}
	return t.flush()
}

func putColumn(frame []byte, at int, records []record, field, width int) (end int) {
	for i := 0; i < len(records) && width > 0; i++ {
		binary.LittleEndian.PutUint64(frame[at:], records[i][field])
		at += width
	}
	return at
}

func (t *Tape) makeRecords(c *Chunk) (h header) {
	records := slices.Grow(t.records[:0], len(c.Events))[:len(c.Events)]
	var used record // the bits that each field needs
	var arrival, batch, row int64
	for i := range c.Events {
		e, origin := &c.Events[i], Origin{}
		if e.Time == eventlog.NoTime {
			continue
		}
		if t.origins {
			origin = c.Origins[i]
		}
		if h.Count == 0 {
			h.Arrival, h.Batch, h.Row = e.Arrival, e.Batch, origin.Row
			arrival, batch, row = e.Arrival, e.Batch, origin.Row
		}
		key := uint64(e.Key)<<flagBits | flag(e.NullKey, nullKeyFlag) | flag(origin.Side == policies.Right, rightFlag) | flag(e.Filtered, filteredFlag) | flag(e.NullGroup, nullGroupFlag)
		r := &records[h.Count]
		r[arrivalField], r[lagField], r[keyField] = uint64(e.Arrival-arrival), zigzag(e.Arrival-e.Time), key
		r[partitionField], r[batchField], r[rowField] = uint64(e.Partition), uint64(e.Batch-batch), zigzag(origin.Row-row)
		r[groupField] = uint64(e.Group)
		for field := range used {
			used[field] |= r[field]
		}
		arrival, batch, row = e.Arrival, e.Batch, origin.Row
		h.Count++
	}
	for field, mask := range used {
		h.Widths[field] = uint8((bits.Len64(mask) + 7) / 8)
	}
	t.records = records[:h.Count]
	return h
}

func flag(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

// zigzag makes a number that is near 0 small, whatever its sign, and unzigzag undoes that.
func zigzag(x int64) uint64   { return uint64(x<<1 ^ x>>63) }
func unzigzag(x uint64) int64 { return int64(x>>1) ^ -int64(x&1) }

// flush starts the tail on its way to the file, and takes the spare one.
func (t *Tape) flush() error {
	if t.shelf == nil {
		t.shelf = temp.NewShelf(t.dir)
	}
	if err := t.writing.Wait(); err != nil {
		return err
	}
	full := t.tail
	t.tail, t.spare = t.spare[:0], full
	t.writing.Go(func() error {
		item, err := t.shelf.PutBytes(full)
		t.shelved = append(t.shelved, item)
		return err
	})
	return nil
}

// Close drops the tape.
func (t *Tape) Close() error {
	if t == nil || t.shelf == nil {
		return nil
	}
	defer t.shelf.Close()
	return t.writing.Wait()
}

// Play hands every event to take, until that returns an error. Several goroutines may play one tape at once.
func (t *Tape) Play(ctx context.Context, take func(*Chunk) error) error {
	for p := t.player(); ; {
		more, err := p.next()
		if err = errors.Join(err, ctx.Err()); err != nil || !more {
			return err
		}
		if err := take(&p.Chunk); err != nil {
			return err
		}
	}
}

// A player reads a tape, one frame at a time.
type player struct {
	Chunk
	from       io.Reader
	origins    bool
	partitions [2][]int32
	frame      []byte
	err        error // in writing the tape
}

func (t *Tape) player() *player {
	p := &player{origins: t.origins, partitions: t.partitions, err: t.writing.Wait()}
	var parts []io.Reader
	for _, item := range t.shelved {
		parts = append(parts, item.Reader())
	}
	p.from = io.MultiReader(append(parts, bytes.NewReader(t.tail))...)
	return p
}

// next reads the next frame into the player's chunk, and reports whether there was one.
func (p *player) next() (bool, error) {
	if p.err != nil {
		return false, p.err
	}
	var h header
	p.clear()
	err := binary.Read(p.from, binary.LittleEndian, &h)
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	if err == nil {
		p.frame = slices.Grow(p.frame[:0], h.size())[:h.size()]
		_, err = io.ReadFull(p.from, p.frame)
	}
	if err != nil {
		return false, fmt.Errorf("reading a temporary file of events: %w", err)
	}
	p.decode(h)
	return true, nil
}

// A frameColumn is one field of all the records in a frame.
type frameColumn struct {
	data  []byte
	width int
	mask  uint64
}

func (c frameColumn) at(i int) uint64 {
	start := i * c.width
	return binary.LittleEndian.Uint64(c.data[start:start+8]) & c.mask
}

// decode takes the fields a few at a time, so that each loop stays in registers.
func (p *player) decode(h header) {
	var columns [fields]frameColumn
	count, data := int(h.Count), p.frame
	for field, width := range h.Widths {
		columns[field] = frameColumn{data, int(width), 1<<(8*uint(width)) - 1}
		data = data[count*int(width):]
	}
	p.Events = slices.Grow(p.Events, count)[:count]
	events, arrival, batch, row := p.Events, h.Arrival, h.Batch, h.Row
	steps, lags, keys := columns[arrivalField], columns[lagField], columns[keyField]
	for i := range events {
		e, key := &events[i], keys.at(i)
		arrival += int64(steps.at(i))
		e.Time, e.Arrival, e.Value = arrival-unzigzag(lags.at(i)), arrival, math.NaN()
		e.Key, e.NullKey, e.Partition, e.Batch = int32(key>>flagBits), key&nullKeyFlag != 0, 0, batch
		e.Filtered, e.NullGroup, e.Group = key&filteredFlag != 0, key&nullGroupFlag != 0, 0
	}
	partitions, batches, rows := columns[partitionField], columns[batchField], columns[rowField]
	for i := 0; i < count && partitions.width+batches.width > 0; i++ {
		batch += int64(batches.at(i))
		events[i].Partition, events[i].Batch = int32(partitions.at(i)), batch
	}
	for i := 0; i < count && columns[groupField].width > 0; i++ {
		events[i].Group = int32(columns[groupField].at(i))
	}
	for side, numbers := range p.partitions {
		for i := 0; i < count && len(numbers) > 1; i++ {
			if (keys.at(i)&rightFlag != 0) == (side == int(policies.Right)) {
				events[i].Partition = numbers[events[i].Partition]
			}
		}
	}
	for i := 0; i < count && p.origins; i++ {
		row += unzigzag(rows.at(i))
		origin := Origin{Row: row, Side: policies.Left}
		if keys.at(i)&rightFlag != 0 {
			origin.Side = policies.Right
		}
		p.Origins = append(p.Origins, origin)
	}
}
