package cluster

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"

	"github.com/latelab/latelab/internal/version"
)

// A Step is work on each part of a set. A is the plain value that tells all parts what to do.
type Step[A any] struct {
	Name string
	Do   func(context.Context, *Task, A) error
}

// An AnyStep is a [Step] of any kind, as a worker sees it.
type AnyStep interface {
	called(name string) bool
	prepare(brief *gob.Decoder) (func(context.Context, *Task) error, error)
}

// A heading starts a task.
type heading struct{ Version, Step string }

// Over returns the set of what the step sends, when it is run on some sets.
func (s Step[A]) Over(ctx context.Context, c Cluster, brief A, in ...Set) (Set, error) {
	var task bytes.Buffer
	encoder := gob.NewEncoder(&task)
	if err := errors.Join(encoder.Encode(heading{version.String(), s.Name}), encoder.Encode(boxed[A]{brief})); err != nil {
		return 0, err
	}
	return c.Map(ctx, task.Bytes(), in)
}

// Shuffled is Over, with the messages taken to the parts that they are for.
func (s Step[A]) Shuffled(ctx context.Context, c Cluster, parts int, brief A, in ...Set) (Set, error) {
	sent, err := s.Over(ctx, c, brief, in...)
	if err != nil {
		return 0, err
	}
	return c.Shuffle(ctx, sent, parts)
}

// Ask runs the step, and returns its messages to the driver.
func (s Step[A]) Ask(ctx context.Context, c Cluster, tempDir string, brief A, in ...Set) (*Inbox, error) {
	sent, err := s.Over(ctx, c, brief, in...)
	if err != nil {
		return nil, err
	}
	return collect(ctx, c, tempDir, sent)
}

// Keep is Ask for a step that also sends messages to parts, which the cluster keeps.
func (s Step[A]) Keep(ctx context.Context, c Cluster, tempDir string, brief A, in ...Set) (Set, *Inbox, error) {
	sent, err := s.Over(ctx, c, brief, in...)
	if err == nil {
		err = c.Keep(ctx, sent)
	}
	if err != nil {
		return 0, nil, err
	}
	replies, err := collect(ctx, c, tempDir, sent)
	return sent, replies, err
}

func collect(ctx context.Context, c Cluster, tempDir string, s Set) (*Inbox, error) {
	replies := newInbox(tempDir, 0)
	if err := c.Collect(ctx, s, replies.take); err != nil {
		replies.Close()
		return nil, err
	}
	return replies, nil
}

func (s Step[A]) called(name string) bool { return s.Name == name }

func (s Step[A]) prepare(brief *gob.Decoder) (func(context.Context, *Task) error, error) {
	var b boxed[A]
	err := brief.Decode(&b)
	return func(ctx context.Context, t *Task) error { return s.Do(ctx, t, b.Value) }, err
}

// Post returns a set of the messages that write sends from the driver.
func Post(ctx context.Context, c Cluster, parts int, write func(*Outbox) error) (Set, error) {
	var parcels []Parcel
	out := &Outbox{from: Driver, send: func(p Parcel) error {
		parcels = append(parcels, Parcel{p.To, bytes.Clone(p.Data)})
		return nil
	}}
	if err := errors.Join(write(out), out.close()); err != nil {
		return 0, err
	}
	return c.Scatter(ctx, parcels, parts)
}
