package events

import (
	"bytes"
	"cmp"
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
	"github.com/latelab/latelab/lab/stream/internal/out"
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

	timed   Chunk    // room for a chunk without its untimed events
	numbers []uint64 // and for one field of it
}

// On a tape, an event is these small numbers. Its arrival, batch and row are steps from the event before.
const (
	arrivalField = iota
	lagField
	keyField // with the flags below it
	partitionField
	batchField
	rowField
	sideField
	groupField
	fields
)

const (
	nullKeyFlag = 1 << iota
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
func (t *Tape) Take(_ *feed.Rows, c *Chunk) error {
	for from := 0; from < len(c.Events); from += chunkSize {
		if err := t.addFrame(c.part(from, min(from+chunkSize, len(c.Events)))); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tape) addFrame(c *Chunk) error {
	const tailBytes = 4 << 20
	untimed, plain := look(c.Events)
	if untimed {
		c = t.onlyTimed(c)
	}
	if len(c.Events) == 0 {
		return nil
	}
	h := header{Count: uint32(len(c.Events)), Arrival: c.Events[0].Arrival, Batch: c.Events[0].Batch, Row: c.Origin(0).Row}
	start := len(t.tail)
	at := start + binary.Size(h)
	t.tail = slices.Grow(t.tail, at-start+8*(fields*len(c.Events)+1))
	t.numbers = slices.Grow(t.numbers[:0], len(c.Events))[:len(c.Events)]
	for field := range h.Widths {
		if plain && (field == partitionField || field == batchField || field == groupField) {
			continue
		}
		width := (bits.Len64(t.number(c, field)) + 7) / 8
		h.Widths[field], at = uint8(width), putColumn(t.tail[:cap(t.tail)], at, t.numbers, width)
	}
	t.tail, t.n = t.tail[:at+8], t.n+int64(h.Count)
	if _, err := binary.Encode(t.tail[start:], binary.LittleEndian, h); err != nil || len(t.tail) < tailBytes {
		return err
	}
	return t.flush()
}

// look reports whether some events lack a time, and whether all are plain: of no partition, batch or group but the first.
func look(events []policies.Event) (untimed, plain bool) {
	least, used := int64(0), int64(0)
	for i := range events {
		e := &events[i]
		least, used = min(least, e.Time), used|e.Batch|int64(e.Partition|e.Group)
	}
	return least == eventlog.NoTime, used == 0
}

func (t *Tape) onlyTimed(c *Chunk) *Chunk {
	t.timed.clear()
	for i, e := range c.Events {
		if e.Time != eventlog.NoTime {
			t.timed.add(e, c.Origin(i))
		}
	}
	return &t.timed
}

func putColumn(frame []byte, at int, numbers []uint64, width int) (end int) {
	for i := 0; i < len(numbers) && width > 0; i++ {
		binary.LittleEndian.PutUint64(frame[at:at+8], numbers[i])
		at += width
	}
	return at
}

// number fills t.numbers with one field of a chunk, and returns the bits that they use.
func (t *Tape) number(c *Chunk, field int) (used uint64) {
	events := c.Events
	numbers := t.numbers[:len(events)]
	put := func(i int, n uint64) { numbers[i], used = n, used|n }
	switch field {
	case arrivalField:
		for i := range events {
			put(i, uint64(events[i].Arrival-events[max(i-1, 0)].Arrival))
		}
	case lagField:
		for i := range events {
			put(i, zigzag(events[i].Arrival-events[i].Time))
		}
	case keyField:
		for i := range events {
			e := &events[i]
			put(i, uint64(e.Key)<<flagBits|flag(e.NullKey, nullKeyFlag)|flag(e.Filtered, filteredFlag)|flag(e.NullGroup, nullGroupFlag))
		}
	case partitionField:
		for i := range events {
			put(i, uint64(events[i].Partition))
		}
	case batchField:
		for i := range events {
			put(i, uint64(events[i].Batch-events[max(i-1, 0)].Batch))
		}
	case groupField:
		for i := range events {
			put(i, uint64(events[i].Group))
		}
	case rowField:
		for i := 0; i < len(events) && t.origins; i++ {
			put(i, zigzag(c.Origins[i].Row-c.Origins[max(i-1, 0)].Row))
		}
	case sideField:
		for i := 0; i < len(events) && t.origins; i++ {
			put(i, uint64(c.Origins[i].Side))
		}
	}
	return used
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

// PlayAhead is Play for when a core is spare, which then reads the next events.
func (t *Tape) PlayAhead(ctx context.Context, take func(*Chunk) error) error {
	relay := out.NewRelay(take)
	err := t.Play(ctx, func(c *Chunk) error {
		*c, *relay.Parcel = *relay.Parcel, *c
		relay.Send()
		relay.Parcel.clear()
		return relay.Err()
	})
	return cmp.Or(err, relay.Close())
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

// A frameColumn is one field of all the records in a frame, from some record on.
type frameColumn struct {
	at, width int
	mask      uint64
}

// next returns the field of the first record, and the column of the others.
func (c frameColumn) next(frame []byte) (uint64, frameColumn) {
	n := binary.LittleEndian.Uint64(frame[c.at:c.at+8]) & c.mask
	c.at += c.width
	return n, c
}

func (p *player) decode(h header) {
	var columns [fields]frameColumn
	count, at := int(h.Count), 0
	for field, width := range h.Widths {
		columns[field] = frameColumn{at, int(width), 1<<(8*uint(width)) - 1}
		at += count * int(width)
	}
	p.Events = slices.Grow(p.Events, count)[:count]
	events, frame := p.Events, p.frame
	decodeKeys(events, frame, columns[keyField], h.Batch)
	decodeTimes(events, frame, columns[arrivalField], columns[lagField], h.Arrival)
	var n uint64
	for i, c, batch := 0, columns[batchField], h.Batch; i < count && c.width > 0; i++ {
		n, c = c.next(frame)
		batch += int64(n)
		events[i].Batch = batch
	}
	for i, c := 0, columns[groupField]; i < count && c.width > 0; i++ {
		n, c = c.next(frame)
		events[i].Group = int32(n)
	}
	for i, c, row := 0, columns[rowField], h.Row; i < count && p.origins; i++ {
		n, c = c.next(frame)
		row += unzigzag(n)
		p.Origins = append(p.Origins, Origin{Row: row})
	}
	for i, c := 0, columns[sideField]; i < count && c.width > 0; i++ {
		n, c = c.next(frame)
		p.Origins[i].Side = policies.Side(n)
	}
	for i, c := 0, columns[partitionField]; i < count && (c.width > 0 || len(p.partitions[policies.Left]) > 1 || len(p.partitions[policies.Right]) > 1); i++ {
		n, c = c.next(frame)
		events[i].Partition = int32(n)
		if numbers := p.partitions[p.Origin(i).Side]; len(numbers) > 1 {
			events[i].Partition = numbers[n]
		}
	}
}

// decodeKeys starts each event afresh. It and decodeTimes take so few fields that their loops stay in registers.
func decodeKeys(events []policies.Event, frame []byte, keys frameColumn, batch int64) {
	var blank [1 << flagBits]policies.Event
	for f := range blank {
		blank[f] = policies.Event{Value: math.NaN(), Batch: batch, Filtered: f&filteredFlag != 0, NullKey: f&nullKeyFlag != 0, NullGroup: f&nullGroupFlag != 0}
	}
	var key uint64
	for i := range events {
		key, keys = keys.next(frame)
		events[i] = blank[key%(1<<flagBits)]
		events[i].Key = int32(key >> flagBits)
	}
}

func decodeTimes(events []policies.Event, frame []byte, steps, lags frameColumn, arrival int64) {
	var step, lag uint64
	for i := range events {
		step, steps = steps.next(frame)
		lag, lags = lags.next(frame)
		arrival += int64(step)
		events[i].Time, events[i].Arrival = arrival-unzigzag(lag), arrival
	}
}
