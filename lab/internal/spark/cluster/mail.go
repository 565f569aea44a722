package cluster

import (
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"github.com/latelab/latelab/internal/temp"
)

// parcelSize is the most that one parcel carries. A longer message goes in several.
const parcelSize = 256 << 10

// A label starts each parcel, and is followed by its message's topic and its share of the message. That
// is compressed, since a cluster takes longer to copy a byte from process to process than that does.
type label struct{ Order, From, Number, TopicSize int64 }

func (l *label) fields() []*int64 { return []*int64{&l.Order, &l.From, &l.Number, &l.TopicSize} }

// An Outbox sends messages. It may be used from several goroutines at once, each with messages of its own.
type Outbox struct {
	from int
	send func(Parcel) error // which may not keep the data

	mu             sync.Mutex
	parcels        int64
	parcel, packed []byte // scratch
	open           map[*Draft]bool
	err            error
}

// A Draft is a message that is being written. It is sent as it grows.
type Draft struct {
	box   *Outbox
	to    int
	topic string
	order int64
	held  []byte
}

// Draft starts a message. A task may send a part only one with the same topic and order.
func (o *Outbox) Draft(to int, topic string, order int64) *Draft {
	o.mu.Lock()
	defer o.mu.Unlock()
	if to == Driver {
		to -= int(xxhash.Sum64String(fmt.Sprint(topic, order, o.from)) >> 48)
	}
	d := &Draft{box: o, to: to, topic: topic, order: order}
	if o.open == nil {
		o.open = map[*Draft]bool{}
	}
	o.open[d] = true
	return d
}

// Write implements [io.Writer].
func (d *Draft) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), parcelSize-len(d.held))
		if d.held, rest = append(d.held, rest[:n]...), rest[n:]; len(d.held) == parcelSize {
			if err := d.flush(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (d *Draft) flush() error {
	o := d.box
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(d.held) == 0 || o.err != nil {
		return o.err
	}
	o.parcels++
	o.parcel = o.parcel[:0]
	for _, field := range (&label{d.order, int64(o.from), o.parcels, int64(len(d.topic))}).fields() {
		o.parcel = binary.AppendVarint(o.parcel, *field)
	}
	o.packed = s2.Encode(o.packed[:cap(o.packed)], d.held)
	o.parcel = append(append(o.parcel, d.topic...), o.packed...)
	o.err, d.held = o.send(Parcel{d.to, o.parcel}), d.held[:0]
	return o.err
}

// Close ends the message. One that is empty is never delivered.
func (d *Draft) Close() error {
	err := d.flush()
	d.box.mu.Lock()
	defer d.box.mu.Unlock()
	delete(d.box.open, d)
	return err
}

// close ends all messages.
func (o *Outbox) close() error {
	for d := range o.open {
		if err := d.Close(); err != nil {
			return err
		}
	}
	return o.err
}

// boxed lets gob take any plain value, even a nil one.
type boxed[T any] struct{ Value T }

// Send sends a message of one plain value.
func Send[T any](o *Outbox, to int, topic string, order int64, value T) error {
	d := o.Draft(to, topic, order)
	return errors.Join(gob.NewEncoder(d).Encode(boxed[T]{value}), d.Close())
}

// Open returns the value that [Send] sent. An empty slice in it may come back as nil.
func Open[T any](m Message) (T, error) {
	var b boxed[T]
	err := gob.NewDecoder(m.Reader()).Decode(&b)
	return b.Value, err
}

// Each shows take the values of a topic's messages in turn.
func Each[T any](in *Inbox, topic string, take func(Message, T) error) error {
	for _, message := range in.Messages(topic) {
		value, err := Open[T](message)
		if err != nil {
			return err
		}
		if err := take(message, value); err != nil {
			return err
		}
	}
	return nil
}

// workerInbox is the bytes that a worker's inbox keeps in memory.
const workerInbox = 256 << 20

// An Inbox holds the messages that have come: some in memory, and the rest in a temporary file. It must be closed.
type Inbox struct {
	shelf   *temp.Shelf
	room    int                   // the bytes that memory may still take
	parcels map[string][]received // by topic
}

type received struct {
	label
	body func() ([]byte, error)
}

func newInbox(tempDir string, room int) *Inbox {
	return &Inbox{shelf: temp.NewShelf(tempDir), room: room, parcels: map[string][]received{}}
}

// Close gives up the messages. It does nothing to a nil Inbox.
func (in *Inbox) Close() {
	if in != nil {
		in.shelf.Close()
	}
}

func (in *Inbox) take(data []byte) error {
	var r received
	for _, field := range r.fields() {
		n, size := binary.Varint(data)
		*field, data = n, data[size:]
	}
	topic, body := string(data[:r.TopicSize]), data[r.TopicSize:]
	if in.room -= len(body); in.room >= 0 {
		r.body = func() ([]byte, error) { return body, nil }
	} else {
		item, err := in.shelf.PutBytes(body)
		if r.body = item.Bytes; err != nil {
			return err
		}
	}
	in.parcels[topic] = append(in.parcels[topic], r)
	return nil
}

// A Message is one that has come.
type Message struct {
	From    int // a part, or the [Driver]
	Order   int64
	parcels []received
}

// Messages returns those of a topic, by their order and then by their sender.
func (in *Inbox) Messages(topic string) (messages []Message) {
	parcels := slices.SortedFunc(slices.Values(in.parcels[topic]), func(a, b received) int {
		return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(a.From, b.From), cmp.Compare(a.Number, b.Number))
	})
	for k, p := range parcels {
		if k == 0 || p.Order != parcels[k-1].Order || p.From != parcels[k-1].From {
			messages = append(messages, Message{From: int(p.From), Order: p.Order})
		}
		last := &messages[len(messages)-1]
		last.parcels = append(last.parcels, p)
	}
	return messages
}

// Reader reads the message from its start.
func (m Message) Reader() io.Reader { return &reader{parcels: m.parcels} }

type reader struct {
	parcels    []received // those to come
	held, left []byte     // the one in hand, and what has not been read of it
}

func (r *reader) Read(p []byte) (int, error) {
	if len(r.left) == 0 {
		if len(r.parcels) == 0 {
			return 0, io.EOF
		}
		body, err := r.parcels[0].body()
		if err == nil {
			r.held, err = s2.Decode(r.held, body)
		}
		if err != nil {
			return 0, err
		}
		r.parcels, r.left = r.parcels[1:], r.held
	}
	n := copy(p, r.left)
	r.left = r.left[n:]
	return n, nil
}
