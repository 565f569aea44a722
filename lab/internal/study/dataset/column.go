package dataset

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"slices"
	"unsafe"

	"github.com/latelab/latelab/internal/memory"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/eventlog"
)

// A column holds one value for each event or row. It stands by itself: what it
// writes can be read back with no other column, and no dictionary, at hand.
type column interface {
	// reorder makes value k what value order[k] was.
	reorder(ctx context.Context, pool *parallel.Pool, order []int32) error
	// pick returns the given values as a new column. The row −1 is null.
	pick(rows []int32) column
	// extend appends the values from … to of a column of the same type.
	extend(more column, from, to int)
	// reserve makes room for so many values in an empty column.
	reserve(n int)
	write(w io.Writer, from, to int) error
	// read replaces the values with those that were written.
	read(r io.Reader) error
}

type element interface {
	uint8 | int32 | int64 | float32 | float64
}

// An array is a column of plain values.
type array[T element] []T

// reorder works on every core, and frees the old values before the next column's are made.
func (a *array[T]) reorder(ctx context.Context, pool *parallel.Pool, order []int32) error {
	if *a == nil {
		return nil
	}
	defer memory.Release(len(order))
	const chunk = 1 << 16
	from, to := *a, memory.Make[T](len(order))
	*a = to
	return pool.Each(ctx, (len(order)+chunk-1)/chunk, func(c int) error {
		to := to[c*chunk:]
		for k, i := range order[c*chunk : min((c+1)*chunk, len(order))] {
			to[k] = from[i]
		}
		return nil
	})
}

func (a *array[T]) pick(rows []int32) column {
	var null T
	switch value := any(&null).(type) {
	case *int64:
		*value = eventlog.NoTime
	case *float64:
		*value = math.NaN()
	}
	return new(array[T](pickOr(*a, rows, null)))
}

func pickOr[T element](values []T, rows []int32, null T) []T {
	picked := make([]T, len(rows))
	for k, row := range rows {
		picked[k] = null
		if row >= 0 {
			picked[k] = values[row]
		}
	}
	return picked
}

func (a *array[T]) extend(more column, from, to int) {
	*a = append(*a, (*more.(*array[T]))[from:to]...)
}

func (a *array[T]) reserve(n int) { *a = memory.Make[T](n)[:0] }

func (a *array[T]) write(w io.Writer, from, to int) error { return writeSlice(w, (*a)[from:to]) }

func (a *array[T]) read(r io.Reader) (err error) {
	*a, err = readSlice(r, *a)
	return err
}

// writeSlice writes values as they lie in memory, after their count.
func writeSlice[T element](w io.Writer, values []T) error {
	if err := binary.Write(w, binary.LittleEndian, int64(len(values))); err != nil {
		return err
	}
	_, err := w.Write(bytesOf(values))
	return err
}

// readSlice reads what writeSlice wrote, into room if that is large enough.
func readSlice[T element](r io.Reader, room []T) ([]T, error) {
	var n int64
	if err := binary.Read(r, binary.LittleEndian, &n); err != nil {
		return nil, err
	}
	if room == nil || int(n) > cap(room) {
		room = memory.Make[T](int(n))
	}
	_, err := io.ReadFull(r, bytesOf(room[:n]))
	return room[:n], err
}

func bytesOf[T element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(T(0))))
}

// appendRows appends some of a batch's values to dst.
func appendRows[T element](dst, values []T, rows []int32) []T {
	dst = slices.Grow(dst, len(rows))
	for _, i := range rows {
		dst = append(dst, values[i])
	}
	return dst
}
