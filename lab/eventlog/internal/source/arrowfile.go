package source

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

const arrowMagic = "ARROW1"

// openArrow reads an Arrow IPC file or stream. The library allocates whatever
// a length asks for, so the metadata is walked first, which also counts the
// rows. A length that points outside the file panics, under guard.
func openArrow(in *input, _ Settings) (Table, error) {
	t := &arrowTable{name: in.name}
	limit := ipc.WithAllocator(boundedAllocator{memory.NewGoAllocator(), max(ratioFloor, min(maxRatio*in.size, max(in.size, 4*maxPage)))})
	if string(in.section(0, 6)) == arrowMagic {
		return t, t.openFile(in, limit)
	}
	return t, t.openStream(in, limit)
}

// prepare checks a schema, whose metadata starts at an offset, and returns the
// file as the library is to see it.
func (t *arrowTable) prepare(in *input, schema flatTable, at int64) (*io.SectionReader, error) {
	schema.checkSchema()
	t.odd = oddNumbers{}
	err := t.odd.disguise(schema, 1, nil, true)
	return io.NewSectionReader(overlay{in.file, at, schema.data}, 0, in.size), err
}

func (t *arrowTable) openFile(in *input, limit ipc.Option) error {
	if string(in.section(in.size-6, 6)) != arrowMagic {
		return damaged(errors.New("it has no footer"))
	}
	size := int64(binary.LittleEndian.Uint32(in.section(in.size-10, 4)))
	footer := flatRoot(in.section(in.size-10-size, size))
	shown, err := t.prepare(in, footer.table(1), in.size-10-size)
	if err != nil {
		return err
	}
	const dictionaries, records, entrySize, padding = 2, 3, 24, 128
	end := size // of what the footer accounts for, which starts with a copy of the schema
	for _, list := range [...]int{dictionaries, records} {
		at, count := footer.vector(list, entrySize)
		for i := range count {
			m, next := in.message(int64(binary.LittleEndian.Uint64(footer.data[at+i*entrySize:])))
			t.rows, end = t.rows+m.checkBatch(), max(end, next)
		}
	}
	if end+padding < in.size-10-size {
		return damaged(errors.New("its footer leaves out some of its rows"))
	}
	file, err := ipc.NewFileReader(shown, limit)
	if err != nil {
		return damaged(err)
	}
	t.records = func(each func(arrow.Record) error) error {
		for i := range file.NumRecords() {
			record, err := file.RecordAt(i)
			if err != nil {
				return damaged(err)
			}
			if err := each(record); err != nil {
				return err
			}
		}
		return nil
	}
	return t.setSchema(file.Schema())
}

func (t *arrowTable) openStream(in *input, limit ipc.Option) error {
	const endMark = "\xff\xff\xff\xff\x00\x00\x00\x00"
	first, at := in.message(0)
	shown, err := t.prepare(in, first.table(2), at-int64(len(first.data)))
	if err != nil {
		return err
	}
	for at != in.size && string(in.section(at, 8)) != endMark {
		m, next := in.message(at)
		t.rows, at = t.rows+m.checkBatch(), next
	}
	if at == in.size { // the format allows it, but every writer that finishes marks the end
		return damaged(errors.New("the Arrow stream stops without its end mark, as when its writer is not closed"))
	} else if at+8 != in.size {
		return damaged(errors.New("the Arrow stream goes on after its end mark"))
	}
	stream, err := ipc.NewReader(bufio.NewReader(shown), limit)
	if err != nil {
		return damaged(err)
	}
	t.records = func(each func(arrow.Record) error) error {
		for stream.Next() {
			if err := each(stream.Record()); err != nil {
				return err
			}
		}
		return damaged(stream.Err())
	}
	return t.setSchema(stream.Schema())
}

const pastTheEnd = "a part of it lies past its end"

func (in *input) section(at, size int64) []byte {
	if at < 0 || size > in.size-at {
		panic(pastTheEnd)
	}
	data := make([]byte, size)
	if _, err := in.file.ReadAt(data, at); err != nil {
		panic(err)
	}
	return data
}

// message reads the metadata of the message at an offset, and says where the
// next one starts.
func (in *input) message(at int64) (m flatTable, next int64) {
	size := int64(binary.LittleEndian.Uint32(in.section(at, 4)))
	if at += 4; size == 1<<32-1 {
		size, at = int64(binary.LittleEndian.Uint32(in.section(at, 4))), at+4
	}
	m = flatRoot(in.section(at, size))
	body := m.long(3)
	if body < 0 || body > in.size {
		panic(pastTheEnd)
	}
	return m, at + size + body
}

// A flatTable is a FlatBuffers table, whose fields go by their numbers in
// Arrow's Schema.fbs, Message.fbs and File.fbs.
type flatTable struct {
	data []byte
	at   int
}

func flatRoot(data []byte) flatTable { return flatTable{data: data}.follow(0) }

func (t flatTable) follow(at int) flatTable {
	return flatTable{t.data, at + int(binary.LittleEndian.Uint32(t.data[at:]))}
}

// field returns where a field is, or 0 if it is absent.
func (t flatTable) field(n int) int {
	index := t.data[t.at-int(int32(binary.LittleEndian.Uint32(t.data[t.at:]))):]
	if 4+2*n >= int(binary.LittleEndian.Uint16(index)) || binary.LittleEndian.Uint16(index[4+2*n:]) == 0 {
		return 0
	}
	return t.at + int(binary.LittleEndian.Uint16(index[4+2*n:]))
}

func (t flatTable) table(n int) flatTable { return t.follow(t.field(n)) }

func (t flatTable) long(n int) int64 {
	if at := t.field(n); at != 0 {
		return int64(binary.LittleEndian.Uint64(t.data[at:]))
	}
	return 0
}

func (t flatTable) vector(n, width int) (at, count int) {
	if t.field(n) == 0 {
		return 0, 0
	}
	at = t.table(n).at
	if count = int(binary.LittleEndian.Uint32(t.data[at:])); count > len(t.data)/width {
		panic(pastTheEnd)
	}
	return at + 4, count
}

// checkBatch returns the rows of a message, which only a record batch has.
func (t flatTable) checkBatch() (rows int64) {
	const dictionaryBatch, recordBatch = 2, 3
	kind := t.data[t.field(1)]
	if kind != dictionaryBatch && kind != recordBatch {
		return 0
	}
	batch := t.table(2)
	if kind == dictionaryBatch {
		batch = batch.table(1)
	} else {
		rows = max(0, batch.long(0))
	}
	_, buffers := batch.vector(2, 16)
	at, views := batch.vector(4, 8)
	for i := range views {
		if binary.LittleEndian.Uint64(t.data[at+8*i:]) > uint64(buffers) {
			panic("a column claims more buffers than there are")
		}
	}
	return rows
}

func (t flatTable) checkSchema() {
	budget := len(t.data) / 4 // a field cannot take fewer bytes
	t.vector(2, 4)
	t.checkFields(1, 0, &budget)
}

func (t flatTable) checkFields(n, depth int, budget *int) {
	const union = 14
	at, count := t.vector(n, 4)
	if *budget -= count; depth > MaxNesting || *budget < 0 {
		panic("its schema is nested without end")
	}
	for i := range count {
		field := t.follow(at + 4*i)
		field.vector(6, 4)
		if field.data[field.field(2)] == union {
			field.table(3).vector(1, 4)
		}
		field.checkFields(5, depth+1, budget)
	}
}

// boundedAllocator refuses a buffer that the file could not hold.
type boundedAllocator struct {
	memory.Allocator
	limit int64
}

func (a boundedAllocator) Allocate(size int) []byte {
	if int64(size) > a.limit {
		panic("a buffer is larger than the file could hold")
	}
	return a.Allocator.Allocate(size)
}

func (a boundedAllocator) Reallocate(size int, b []byte) []byte {
	larger := a.Allocate(size)
	copy(larger, b)
	return larger
}
