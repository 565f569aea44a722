package steps

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
)

// Wherever one machine sorts records, a cluster shuffles them, and each part sorts its own.

// topic names the messages of some kind that are about the things at some places.
func topic(kind string, places ...int) string { return fmt.Sprint(kind, places) }

// write sends one message.
func write(out *cluster.Outbox, to int, topic string, order int64, body func(io.Writer) error) error {
	d := out.Draft(to, topic, order)
	return cmp.Or(body(d), d.Close())
}

// A mailer sends each record to the part that its key belongs to. A task's end closes it.
type mailer struct {
	draft  func(part int) *cluster.Draft
	partOf func(key []byte) int
	drafts []*cluster.Draft
	record []byte
}

func newMailer(t *cluster.Task, topic string, order int64, partOf func(key []byte) int) *mailer {
	return &mailer{draft: func(part int) *cluster.Draft { return t.Out.Draft(part, topic, order) }, partOf: partOf}
}

// Add implements [spill.Sink].
func (m *mailer) Add(key, value []byte) error { return m.send(m.partOf(key), key, value) }

func (m *mailer) send(part int, key, value []byte) error {
	for len(m.drafts) <= part {
		m.drafts = append(m.drafts, nil)
	}
	if m.drafts[part] == nil {
		m.drafts[part] = m.draft(part)
	}
	m.record = spill.AppendRecord(m.record[:0], key, value)
	_, err := m.drafts[part].Write(m.record)
	return err
}

// close does nothing to a nil mailer.
func (m *mailer) close() (err error) {
	for k := 0; m != nil && k < len(m.drafts); k++ {
		if m.drafts[k] != nil {
			err = cmp.Or(err, m.drafts[k].Close())
		}
	}
	return err
}

func toItself(t *cluster.Task) func([]byte) int { return func([]byte) int { return t.Part } }

// byHash gives one part to the keys of which group makes the same.
func (l layout) byHash(group func(key []byte) []byte) func([]byte) int {
	return func(key []byte) int { return int(xxhash.Sum64(group(key)) % uint64(l.Parts)) }
}

// byNumber gives the part of a key that starts with a number. Each of the rising cuts is the least number of a part.
func byNumber(cuts []int64) func([]byte) int {
	return func(key []byte) int { return partOf(cuts, spill.Int(key)) }
}

func partOf(cuts []int64, n int64) int {
	part, isCut := slices.BinarySearch(cuts, n)
	if isCut {
		part++
	}
	return part
}

// quantiles returns the distinct values that cut a sample into up to so many equally full parts.
func quantiles[T cmp.Ordered](sample []T, parts int) (cuts []T) {
	slices.Sort(sample)
	for part := 1; part < parts && sample != nil; part++ {
		cuts = append(cuts, sample[part*len(sample)/parts])
	}
	return slices.Compact(cuts)
}

// records gives those of some messages, in their order.
func records(messages ...cluster.Message) spill.Records {
	return func(each func(key, value []byte) error) error {
		for _, message := range messages {
			if err := spill.EachRecord(message.Reader(), each); err != nil {
				return err
			}
		}
		return nil
	}
}

// sortMemory is the bytes that one sort on a worker holds. A task has up to three.
const sortMemory = 150 << 20

// sorter returns one with the records of a topic. It must be closed.
func sorter(t *cluster.Task, topic string) (*spill.Sorter, error) {
	s := spill.NewSorter(sortMemory, "")
	if err := records(t.In.Messages(topic)...)(s.Add); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// sorted gives the records of a topic in order.
func sorted(ctx context.Context, t *cluster.Task, topic string) spill.Records {
	return func(each func(key, value []byte) error) error {
		s, err := sorter(t, topic)
		if err != nil {
			return err
		}
		defer s.Close()
		return s.Records(ctx)(each)
	}
}

// keeping gives the same records, and keeps them for later steps, as a message whose order is the part.
func keeping(t *cluster.Task, topic string, all spill.Records) spill.Records {
	return func(each func(key, value []byte) error) error {
		kept := newMailer(t, topic, int64(t.Part), toItself(t))
		return cmp.Or(all(func(key, value []byte) error { return cmp.Or(kept.Add(key, value), each(key, value)) }), kept.close())
	}
}

// reply tells the driver a value. Replies are read by their order, and then by their part.
func reply[T any](t *cluster.Task, order int64, value T) error {
	return cluster.Send(t.Out, cluster.Driver, "reply", order, value)
}

// ask runs a step, and returns its replies.
func ask[T, A any](ctx context.Context, d *Driver, step cluster.Step[A], brief A, in ...cluster.Set) ([]T, error) {
	return read[T](step.Ask(ctx, d.cluster, d.tempDir, brief, in...))
}

// keep is ask for a step that also sends messages to parts, which the cluster keeps.
func keep[T, A any](ctx context.Context, d *Driver, step cluster.Step[A], brief A, in ...cluster.Set) (cluster.Set, []T, error) {
	kept, inbox, err := step.Keep(ctx, d.cluster, d.tempDir, brief, in...)
	replies, err := read[T](inbox, err)
	return kept, replies, err
}

func read[T any](inbox *cluster.Inbox, err error) (replies []T, _ error) {
	if err != nil {
		return nil, err
	}
	defer inbox.Close()
	err = cluster.Each(inbox, "reply", func(_ cluster.Message, value T) error {
		replies = append(replies, value)
		return nil
	})
	return replies, err
}

// post gives each part a value of its own, which it reads with [posted].
func post[T any](ctx context.Context, d *Driver, values []T) (cluster.Set, error) {
	return cluster.Post(ctx, d.cluster, len(values), func(out *cluster.Outbox) (err error) {
		for part, value := range values {
			err = cmp.Or(err, cluster.Send(out, part, "posted", 0, value))
		}
		return err
	})
}

func posted[T any](t *cluster.Task) (T, error) { return cluster.Open[T](t.In.Messages("posted")[0]) }
