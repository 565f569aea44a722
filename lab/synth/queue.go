package synth

import (
	"context"
	"maps"
	"slices"

	"github.com/latelab/latelab/internal/rank"
)

// An event is a row of any kind of log.
type event struct {
	time, arrival int64
	number        int64   // of the order, the payment, or the reading in its device's sequence
	value         float64 // an amount or a temperature
	entity        int32
	item          int16 // a product or a merchant
	class         uint8 // a region, a terminal or a link
	flag          bool  // returned, or fraud
}

// slotEvents is about how many events are sorted at a time.
const slotEvents = 4096

// A queue puts events in arrival order. It files them in slots of time, and sorts a slot
// once the clock has passed it.
type queue struct {
	ctx     context.Context
	width   int64 // of a slot
	slots   map[int64]*[]event
	current int64    // the slot that the clock is in
	near    *[]event // that slot's events
	items   []rank.Item

	arrived chan []event
	spent   chan []event
}

func newQueue(ctx context.Context, events int, duration int64) *queue {
	return &queue{
		ctx: ctx, width: max(duration/int64(events/slotEvents+1), millisecond), slots: map[int64]*[]event{},
		arrived: make(chan []event, 8), spent: make(chan []event, 16),
	}
}

// add takes an event that arrives no earlier than the clock.
func (q *queue) add(e event) {
	slot := q.near
	if e.arrival >= (q.current+1)*q.width {
		slot = q.slot(e.arrival / q.width)
	}
	*slot = append(*slot, e)
}

func (q *queue) slot(i int64) *[]event {
	if q.slots[i] == nil {
		q.slots[i] = new([]event)
	}
	return q.slots[i]
}

// advance sets the clock, and sends on what has arrived. It reports whether to go on.
// A source calls it before it adds its first event.
func (q *queue) advance(now int64) bool {
	if now < (q.current+1)*q.width {
		return true
	}
	var spare []event
	for ; q.near != nil && q.current < now/q.width; q.current++ {
		if slot := q.slots[q.current]; slot != nil {
			q.send(*slot)
			spare = (*slot)[:0]
			delete(q.slots, q.current)
		}
	}
	q.current = now / q.width
	q.near = q.slot(q.current)
	*q.near = append(spare, *q.near...)
	return q.ctx.Err() == nil
}

// send passes events on in arrival order, equal arrivals in the order they were added.
func (q *queue) send(events []event) {
	q.items = q.items[:0]
	for i := range events {
		q.items = append(q.items, rank.Item{Key: uint64(events[i].arrival / millisecond), Row: int32(i)})
	}
	rank.Sort(q.items)
	var sorted []event
	select {
	case sorted = <-q.spent:
	default:
	}
	for _, item := range q.items {
		sorted = append(sorted, events[item.Row])
	}
	select {
	case q.arrived <- sorted:
	case <-q.ctx.Done():
	}
}

// recycle takes back a slice that came from arrived.
func (q *queue) recycle(events []event) {
	select {
	case q.spent <- events[:0]:
	default:
	}
}

// close sends the events that are still on their way.
func (q *queue) close() error {
	defer close(q.arrived)
	for _, i := range slices.Sorted(maps.Keys(q.slots)) {
		q.send(*q.slots[i])
	}
	return q.ctx.Err()
}
