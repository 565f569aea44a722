package dataset

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"io"
)

// A Walk is work on each shard of an index, wherever they lie. In and Out are plain values, and no pointers.
type Walk[In, Out any] struct {
	Name string
	Do   func(*Events, In) (Out, error)
}

// An AnyWalk is a [Walk] as a worker sees it, with its values encoded.
type AnyWalk interface {
	Called(name string) bool
	Answer(shard *Shard, ask io.Reader, answer io.Writer) error
}

// Walks lists this package's.
func Walks() []AnyWalk { return []AnyWalk{takesWalk, keysWalk} }

// Over does the work with what ask gives for each shard, and shows take the outcomes in their order.
func (w Walk[In, Out]) Over(ctx context.Context, index *Index, ask func(*Shard) In, take func(Out)) error {
	if index.Source.Remote != nil {
		return w.overRemote(ctx, index, ask, take)
	}
	for _, shard := range index.Shards {
		out, err := w.on(shard, ask(shard))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		take(out)
	}
	return nil
}

func (w Walk[In, Out]) on(shard *Shard, in In) (out Out, err error) {
	events, err := shard.Load()
	if err != nil {
		return out, err
	}
	return w.Do(events, in)
}

func (w Walk[In, Out]) overRemote(ctx context.Context, index *Index, ask func(*Shard) In, take func(Out)) error {
	var asks [][]byte
	for _, shard := range index.Shards {
		var encoded bytes.Buffer
		if err := gob.NewEncoder(&encoded).Encode(ask(shard)); err != nil {
			return err
		}
		asks = append(asks, encoded.Bytes())
	}
	return index.Source.Remote.Walk(ctx, w.Name, index, asks, func(answer io.Reader) error {
		var out Out
		if err := gob.NewDecoder(answer).Decode(&out); err != nil {
			return err
		}
		take(out)
		return nil
	})
}

// Called implements [AnyWalk].
func (w Walk[In, Out]) Called(name string) bool { return w.Name == name }

// Answer implements [AnyWalk].
func (w Walk[In, Out]) Answer(shard *Shard, ask io.Reader, answer io.Writer) error {
	var in In
	if err := gob.NewDecoder(ask).Decode(&in); err != nil {
		return err
	}
	out, err := w.on(shard, in)
	if err != nil {
		return err
	}
	return gob.NewEncoder(answer).Encode(out)
}
