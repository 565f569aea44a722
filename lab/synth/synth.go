package synth

import (
	"context"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/table"
)

const (
	maxEvents   = 2_000_000_000
	maxEntities = 10_000_000
)

// Options size and seed a log. The zero value gives each kind's standard log.
type Options struct {
	Events   int // rows; 0 is the kind's default
	Entities int // customers, cards, devices, couriers or sensors; 0 suits the number of rows
	Seed     int // decides what happens
	Upload   int // decides, with Seed, only when it arrives

	// Progress, if not nil, is told now and then how many rows have been written.
	Progress func(done, total int64)
}

// A source is one kind of log, sized and seeded.
type source interface {
	// size gives the number of rows and the time over which they happen.
	size() (rows int, duration int64)
	columns() []table.Column
	// run adds every event to q, and advances q's clock as it goes. It stops when q says so.
	run(q *queue)
	// write writes one event's cells. It runs beside run, so it reads nothing that run changes.
	write(w rowWriter, e *event)
}

// A rowWriter takes cells from left to right.
type rowWriter interface {
	Text(s string)
	Int(n int64)
	Number(x float64)
	Time(micros int64)
	Bool(b bool)
	EndRow() error
}

type kind struct {
	name string
	open func(Options) source
}

func kinds() []kind {
	return []kind{{"shop", newShop}, {"cards", newCards}, {"fleet", newFleet}, {"deliveries", newDeliveries}, {"traffic", newTraffic}}
}

// Kinds lists the kinds of log.
func Kinds() []string {
	var names []string
	for _, k := range kinds() {
		names = append(names, k.name)
	}
	return names
}

// Validate reports what is wrong with o, if anything.
func (o Options) Validate() error {
	switch {
	case o.Events < 0 || o.Events > maxEvents:
		return fmt.Errorf("events must be from 1 to %s, not %s", text.Count(maxEvents), text.Count(o.Events))
	case o.Entities < 0 || o.Entities > maxEntities:
		return fmt.Errorf("entities must be from 1 to %s, not %s", text.Count(maxEntities), text.Count(o.Entities))
	case o.Events > 0 && o.Entities > o.Events:
		return fmt.Errorf("%s cannot fill %s; ask for more events or fewer entities", text.Plural(o.Events, "event"), text.Plural(o.Entities, "entity"))
	case o.Seed < 0:
		return fmt.Errorf("the seed must be 0 or more, not %d", o.Seed)
	case o.Upload < 0:
		return fmt.Errorf("the upload must be 0 or more, not %d", o.Upload)
	}
	return nil
}

// sized fills in the sizes that o leaves open, keeping about perEntity events to each entity.
func (o Options) sized(events, perEntity int) Options {
	if o.Events == 0 && o.Entities > 0 {
		events = min(o.Entities*perEntity, maxEvents)
	}
	if o.Events == 0 {
		o.Events = events
	}
	if o.Entities == 0 {
		o.Entities = min(max(o.Events/perEntity, 1), 200_000)
	}
	return o
}

func open(name string, o Options) (source, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	for _, k := range kinds() {
		if k.name == name {
			return k.open(o), nil
		}
	}
	return nil, fmt.Errorf("there is no synthetic log %q; use %s", name, text.List(Kinds(), "or"))
}

// FormatOf returns the format that a file name's ending asks for.
func FormatOf(path string) (string, error) { return table.FormatOf(path) }

// Write writes a log of the named kind to w. The format is parquet, arrow, xlsx,
// or one of csv, tsv and jsonl, which may end in .gz or .zst.
func Write(ctx context.Context, w io.Writer, format, kind string, o Options) error {
	s, err := open(kind, o)
	if err != nil {
		return err
	}
	out, err := table.NewWriter(w, format, s.columns())
	if err != nil {
		return err
	}
	if err := stream(ctx, s, out, o.Progress); err != nil {
		return err
	}
	return out.Close()
}

// stream makes the events on one core, and writes them on another.
func stream(ctx context.Context, s source, w rowWriter, progress func(done, total int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	rows, duration := s.size()
	q := newQueue(ctx, rows, duration)
	group.Go(func() error {
		s.run(q)
		return q.close()
	})
	group.Go(func() error {
		done := 0
		for events := range q.arrived {
			for i := range events {
				s.write(w, &events[i])
				if err := w.EndRow(); err != nil {
					return err
				}
			}
			if done += len(events); progress != nil {
				progress(int64(done), int64(rows))
			}
			q.recycle(events)
		}
		return nil
	})
	return group.Wait()
}
