package lab_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"

	"github.com/latelab/latelab/internal/pieces"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/spark/steps"
)

// A mockCluster does in memory what Spark does, for logs of text. It cuts files at
// random lines, and hands stretches and parcels over in any order.
type mockCluster struct {
	*rand.Rand
	sets [][]mockPart

	even   int   // unless it is 0, a file is cut into so many equal stretches, each for a task of its own
	unseen int64 // rows that it counts before the log's second stretch, and never hands over
	tasks  []mockTask
}

// A mockTask is the work of one: the bytes that it read and wrote, and its draws.
type mockTask struct {
	cluster.Effort
	bytes int64
}

type mockPart struct {
	rows    []arrow.Record
	parcels []cluster.Parcel
}

func newMockCluster(seed uint64) *mockCluster {
	return &mockCluster{Rand: rand.New(rand.NewPCG(seed, 1))}
}

var lineSchema = arrow.NewSchema([]arrow.Field{{Name: "stretch", Type: arrow.PrimitiveTypes.Int64}, {Name: "value", Type: arrow.BinaryTypes.Binary}}, nil)

func (*mockCluster) Cores(context.Context) (int, error)                    { return 3, nil }
func (*mockCluster) Frame(context.Context, string) ([]arrow.Record, error) { return nil, nil }
func (*mockCluster) Keep(context.Context, cluster.Set) error               { return nil }

func (c *mockCluster) Drop(_ context.Context, s cluster.Set) error {
	c.sets[s] = nil
	return nil
}

func (c *mockCluster) add(parts []mockPart) cluster.Set {
	c.sets = append(c.sets, parts)
	return cluster.Set(len(c.sets) - 1)
}

func (c *mockCluster) Open(_ context.Context, _ string, plan pieces.Plan) (cluster.Set, []cluster.Stretch, error) {
	parts := make([]mockPart, cmp.Or(c.even, 1+c.IntN(4)))
	var stretches []cluster.Stretch
	for _, path := range plan.Files {
		text, err := os.ReadFile(path)
		if err != nil {
			return 0, nil, err
		}
		all, start := slices.Collect(bytes.Lines(text)), 0
		for lines := range slices.Chunk(all, 1+len(all)/cmp.Or(c.even, 1+c.IntN(5))) {
			s := cluster.Stretch{ID: c.Int64(), File: (&url.URL{Scheme: "file", Path: path}).String(), Start: int64(start), Part: c.IntN(len(parts)), Rows: int64(len(lines))}
			if c.even > 0 {
				s.Part = len(stretches)
			}
			b := array.NewRecordBuilder(memory.DefaultAllocator, lineSchema)
			for _, line := range lines {
				b.Field(0).(*array.Int64Builder).Append(s.ID)
				b.Field(1).(*array.BinaryBuilder).Append(bytes.TrimSuffix(line, []byte("\n")))
				if start += len(line); len(bytes.TrimSpace(line)) == 0 {
					s.Blank++
				}
			}
			parts[s.Part].rows = slices.Insert(parts[s.Part].rows, c.IntN(len(parts[s.Part].rows)+1), b.NewRecord())
			stretches = slices.Insert(stretches, c.IntN(len(stretches)+1), s)
		}
	}
	if c.unseen > 0 {
		stretches = append(stretches, cluster.Stretch{File: stretches[0].File, Start: 1, Rows: c.unseen})
	}
	return c.add(parts), stretches, nil
}

func (c *mockCluster) Map(ctx context.Context, task []byte, in []cluster.Set) (cluster.Set, error) {
	made := make([]mockPart, len(c.sets[in[0]]))
	for k := range made {
		var part mockPart
		for _, s := range in {
			part.rows, part.parcels = append(part.rows, c.sets[s][k].rows...), append(part.parcels, c.sets[s][k].parcels...)
		}
		stdin, stdout := bytes.NewBuffer(append(binary.LittleEndian.AppendUint32(nil, uint32(k)), task...)), &bytes.Buffer{}
		if err := c.write(stdin, part); err != nil {
			return 0, err
		}
		given := stdin.Len()
		effort, err := cluster.Work(ctx, steps.All(), stdin, stdout)
		if err != nil {
			return 0, err
		}
		c.tasks = append(c.tasks, mockTask{effort, int64(given + stdout.Len())})
		err = cluster.ReadParcels(stdout, func(p cluster.Parcel) error {
			made[k].parcels = append(made[k].parcels, p)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return c.add(made), nil
}

func (c *mockCluster) write(w *bytes.Buffer, part mockPart) (err error) {
	if part.rows != nil {
		w.WriteByte('R')
		stream := ipc.NewWriter(w, ipc.WithSchema(lineSchema))
		for _, rows := range part.rows {
			err = cmp.Or(err, stream.Write(rows))
		}
		return cmp.Or(err, stream.Close())
	}
	w.WriteByte('P')
	for _, k := range c.Perm(len(part.parcels)) {
		if part.parcels[k].To >= 0 {
			err = cmp.Or(err, cluster.WriteParcel(w, part.parcels[k]))
		}
	}
	return err
}

func (c *mockCluster) all(s cluster.Set) (parcels []cluster.Parcel) {
	for _, part := range c.sets[s] {
		parcels = append(parcels, part.parcels...)
	}
	c.Rand.Shuffle(len(parcels), func(i, j int) { parcels[i], parcels[j] = parcels[j], parcels[i] })
	return parcels
}

func (c *mockCluster) Shuffle(ctx context.Context, s cluster.Set, parts int) (cluster.Set, error) {
	return c.Scatter(ctx, c.all(s), parts)
}

func (c *mockCluster) Scatter(_ context.Context, parcels []cluster.Parcel, parts int) (cluster.Set, error) {
	made := make([]mockPart, parts)
	for _, p := range parcels {
		if p.To >= 0 {
			made[p.To].parcels = append(made[p.To].parcels, p)
		}
	}
	return c.add(made), nil
}

func (c *mockCluster) Collect(_ context.Context, s cluster.Set, each func([]byte) error) error {
	for _, p := range c.all(s) {
		if p.To >= 0 {
			continue
		}
		if err := each(p.Data); err != nil {
			return err
		}
	}
	return nil
}
