package program

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// Features is the user's feature code. Each request is a whole stream of rows, and then one
// of events for each source that the rows' metadata lists. Each answer is one whole stream.
type Features struct{ process }

// NewFeatures returns feature code that a shell command starts.
func NewFeatures(command string, timeout time.Duration) *Features {
	return &Features{process{command: command, timeout: timeout, what: "feature program", request: "request", flag: "--features-timeout"}}
}

// Build sends a request and returns the answer. Calls come one at a time.
func (f *Features) Build(ctx context.Context, rows arrow.Record, events map[string]arrow.Record) (answer arrow.Record, err error) {
	sources := slices.Sorted(maps.Keys(events))
	listed, _ := json.Marshal(sources) // strings always encode
	send := func() error {
		metadata := arrow.MetadataFrom(map[string]string{"sources": string(listed)})
		err := f.write(array.NewRecord(arrow.NewSchema(rows.Schema().Fields(), &metadata), rows.Columns(), rows.NumRows()))
		for k := 0; err == nil && k < len(sources); k++ {
			err = f.write(events[sources[k]])
		}
		return err
	}
	err = f.ask(ctx, send, func() (err error) {
		answer, err = f.receive()
		return err
	})
	return answer, err
}

func (f *Features) write(record arrow.Record) error {
	stream := ipc.NewWriter(f.stdin, ipc.WithSchema(record.Schema()))
	return cmp.Or(stream.Write(record), stream.Close())
}

// receive reads a stream into one record.
func (f *Features) receive() (arrow.Record, error) {
	if err := f.expectMessage(); err != nil {
		return nil, err
	}
	stream, err := ipc.NewReader(f.stdout)
	if err != nil {
		return nil, fmt.Errorf("did not write an Arrow IPC stream: %w", err)
	}
	chunks := make([][]arrow.Array, stream.Schema().NumFields())
	for stream.Next() {
		for k, column := range stream.Record().Columns() {
			column.Retain()
			chunks[k] = append(chunks[k], column)
		}
	}
	if err := stream.Err(); err != nil {
		return nil, fmt.Errorf("broke off its Arrow stream: %w", err)
	}
	columns := make([]arrow.Array, len(chunks))
	for k, field := range stream.Schema().Fields() {
		switch len(chunks[k]) {
		case 0:
			return nil, errors.New("answered with no rows: it must return each row that it is asked for")
		case 1:
			columns[k] = chunks[k][0]
		default:
			if columns[k], err = array.Concatenate(chunks[k], memory.DefaultAllocator); err != nil {
				return nil, fmt.Errorf("answered with batches of %s that cannot be joined: %w", field.Name, err)
			}
		}
	}
	return array.NewRecord(stream.Schema(), columns, -1), nil
}
