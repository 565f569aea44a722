package cluster

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/latelab/latelab/internal/version"
)

// A Task is one step's work on one part.
type Task struct {
	Part int
	In   *Inbox
	Out  *Outbox
	// Rows holds the part's rows. It is nil unless the part is of a log, and has any.
	Rows *ipc.Reader
	// Draws counts the random words that the task has drawn, of which its messages show nothing.
	Draws int64

	step string
}

// An Effort says what a task was, and what it took besides its bytes.
type Effort struct {
	Step  string
	Draws int64
}

// Work does one task. It reads the number of the part as four bytes, the task that [Cluster.Map] was given,
// and then the part: the byte R and an Arrow stream of rows, or any other byte and parcels. It writes parcels.
func Work(ctx context.Context, steps []AnyStep, stdin io.Reader, stdout io.Writer) (Effort, error) {
	const buffer = 1 << 20
	t, out := &Task{In: newInbox("", workerInbox)}, bufio.NewWriterSize(stdout, buffer)
	defer t.In.Close()
	err := t.work(ctx, steps, bufio.NewReaderSize(stdin, buffer), out)
	return Effort{t.step, t.Draws}, cmp.Or(err, out.Flush())
}

func (t *Task) work(ctx context.Context, steps []AnyStep, in *bufio.Reader, out io.Writer) error {
	var part int32
	var h heading
	brief := gob.NewDecoder(in) // it reads no further than it must, as in is buffered
	if err := cmp.Or(binary.Read(in, binary.LittleEndian, &part), brief.Decode(&h)); err != nil {
		return fmt.Errorf("no task was given: this command is only for Spark to start (%w)", err)
	}
	at := slices.IndexFunc(steps, func(s AnyStep) bool { return s.called(h.Step) })
	if h.Version != version.String() || at < 0 {
		return fmt.Errorf("the executors have latelab %s and the driver has %s: build both from one source", version.String(), h.Version)
	}
	t.step, t.Part, t.Out = h.Step, int(part), &Outbox{from: int(part), send: func(p Parcel) error { return WriteParcel(out, p) }}
	do, err := steps[at].prepare(brief)
	if err != nil {
		return err
	}
	switch kind, failed := in.ReadByte(); {
	case failed != nil:
		err = failed
	case kind == 'R':
		t.Rows, err = ipc.NewReader(in)
	default:
		err = ReadParcels(in, t.take)
	}
	if err != nil {
		return err
	}
	if err := do(ctx, t); err != nil {
		return err
	}
	return t.Out.close()
}

func (t *Task) take(p Parcel) error {
	if p.To != t.Part {
		return fmt.Errorf("the cluster gave part %d a parcel for part %d, so it does not shuffle as latelab expects", t.Part, p.To)
	}
	return t.In.take(p.Data)
}

// WriteParcel writes its address and its size, as four bytes each, and then its data.
func WriteParcel(w io.Writer, p Parcel) error {
	_, errHead := w.Write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(p.To)), uint32(len(p.Data))))
	_, err := w.Write(p.Data)
	return cmp.Or(errHead, err)
}

// ReadParcels shows each the parcels that were written, which it may keep.
func ReadParcels(r io.Reader, each func(Parcel) error) error {
	for {
		var head [8]byte
		if _, err := io.ReadFull(r, head[:]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		p := Parcel{int(int32(binary.LittleEndian.Uint32(head[:]))), make([]byte, binary.LittleEndian.Uint32(head[4:]))}
		if _, err := io.ReadFull(r, p.Data); err != nil {
			return err
		}
		if err := each(p); err != nil {
			return err
		}
	}
}
