package temp

import (
	"bufio"
	"bytes"
	"encoding/gob"
	"io"
	"sync"
)

// A Shelf is one temporary file, made when it is first written to. It may be
// used from several goroutines at once.
type Shelf struct {
	dir  string
	mu   sync.Mutex
	file *File
}

// NewShelf returns an empty shelf in a folder, or in the system's if dir is empty.
func NewShelf(dir string) *Shelf { return &Shelf{dir: dir} }

// An Item is some bytes on a shelf.
type Item struct {
	file     *File
	at, size int64
}

// Put stores what write writes.
func (s *Shelf) Put(write func(io.Writer) error) (item Item, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		if s.file, err = Create(s.dir); err != nil {
			return item, err
		}
	}
	start, buffered := s.file.Size(), bufio.NewWriterSize(s.file, 64<<10)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	return Item{s.file, start, s.file.Size() - start}, err
}

// PutBytes stores some bytes.
func (s *Shelf) PutBytes(data []byte) (Item, error) {
	return s.Put(func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// Reader reads the item from its start.
func (i Item) Reader() io.Reader { return bufio.NewReader(io.NewSectionReader(i.file, i.at, i.size)) }

// Bytes reads the whole item.
func (i Item) Bytes() ([]byte, error) {
	data := make([]byte, i.size)
	_, err := i.file.ReadAt(data, i.at)
	return data, err
}

// Close gives up the shelf's file.
func (s *Shelf) Close() {
	if s != nil && s.file != nil {
		_ = s.file.Close() // nothing in it is needed any more
	}
}

// A Value is a T that is held in memory, or lies on a shelf.
type Value[T any] struct {
	held *T
	item Item
}

// Keep puts v on the shelf. A nil shelf leaves it in memory.
func Keep[T any](s *Shelf, v *T) (Value[T], error) {
	if s == nil {
		return Value[T]{held: v}, nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(v); err != nil {
		return Value[T]{}, err
	}
	item, err := s.PutBytes(encoded.Bytes())
	return Value[T]{item: item}, err
}

// Get returns the value. An empty slice in it may come back as nil.
func (v Value[T]) Get() (*T, error) {
	if v.held != nil {
		return v.held, nil
	}
	value := new(T)
	return value, gob.NewDecoder(v.item.Reader()).Decode(value)
}
