package feed

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/lab/eventlog"
)

// Most dumps with a broker's times list each partition in rising order of offset and of time.
// Following the offsets would then give each record its own time, after a pass and two sorts.
// So a pass takes that for granted, checks it as it goes, and ends with errNotRising if it was wrong.

var errNotRising = errors.New("the log's offsets must be followed")

// A turn holds a partition's number above so many bits, which count its records.
const turnBits = 40

// A riser checks that each partition of a log rises, and gives the records their turns.
type riser struct {
	partition, offset, stamp int // columns
	coder                    Coder
	partitions               []risen
	topic                    string // how each partition's name starts
	stamps                   Span
}

// risen is how far a partition has come.
type risen struct {
	first, offset float64
	stamp, turn   int64
}

// mayRise reports whether it is worth taking for granted that the partitions rise.
func (s *Source) mayRise() bool {
	return s.offset != None && s.want[s.offset].Kind != eventlog.Text && !s.stampedBySenders() && s.clock == None && s.id == None && !s.bounded()
}

func (s *Source) newRiser() *riser {
	partition, stamp := s.offsetColumns()
	return &riser{partition: partition, offset: s.offset, stamp: stamp, stamps: Span{span.Never, span.Always}}
}

// take gives all the rows of a batch their arrivals, and their turns in room.
func (f *riser) take(r *reader, room []int64) ([]int64, error) {
	if err := r.load(f.partition, f.offset, f.stamp); err != nil {
		return room, err
	}
	if f.partition != None {
		f.coder.Begin(&r.Columns[f.partition])
	}
	stamps, turns := r.Columns[f.stamp].Times, room[:0]
	for i, offset := range r.Columns[f.offset].Numbers {
		code := int32(0)
		if f.partition != None {
			code = f.coder.Code(i)
		}
		if code == Null || int(code) == len(f.partitions) && !f.open(offset) {
			return turns, errNotRising
		}
		p := &f.partitions[code]
		if offset != math.Trunc(offset) || offset <= p.offset || stamps[i] < p.stamp || stamps[i] == eventlog.NoTime {
			return turns, errNotRising
		}
		p.offset, p.stamp, p.turn = offset, stamps[i], p.turn+1
		f.stamps, turns = Span{min(f.stamps.First, p.stamp), max(f.stamps.Last, p.stamp)}, append(turns, p.turn)
	}
	if f.stamps.Last >= span.Add(f.stamps.First, eraGap) { // some may be placeholders
		return turns, errNotRising
	}
	r.Arrivals, r.turns = stamps, turns
	return turns, nil
}

// open starts the next partition. It reports whether its place among those yet
// to come can be told, as it can if their names differ only by a number at the end.
func (f *riser) open(offset float64) bool {
	var number uint64
	if f.partition != None {
		name := f.coder.Values()[len(f.partitions)]
		topic := strings.TrimRight(name, "0123456789")
		if f.partitions == nil {
			f.topic = strings.Clone(topic)
		}
		if number, _ = strconv.ParseUint(name[len(topic):], 10, 63-turnBits); name != f.topic+strconv.FormatUint(number, 10) {
			return false
		}
	}
	f.partitions = append(f.partitions, risen{first: offset, offset: math.Inf(-1), stamp: span.Always, turn: int64(number << turnBits)})
	return true
}

// counts returns the records of a finished pass, and the offsets that they span.
func (f *riser) counts() (records int64, offsets float64) {
	for _, p := range f.partitions {
		records, offsets = records+p.turn&(1<<turnBits-1), offsets+p.offset-p.first+1
	}
	return records, offsets
}
