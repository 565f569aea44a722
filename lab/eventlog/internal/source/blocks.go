package source

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"
)

const blockSize = 512 << 10

// A block is whole rows of text.
type block struct {
	data  []byte
	line  int64 // of its first byte
	lines int   // no fewer than it has
	last  bool
}

// splitText cuts the input into blocks and makes a job of each. Given text
// that starts a row, cut returns the length of the whole rows in it.
func (in *input) splitText(r *Request, line int64, cut func([]byte) int, parse func(block, *Chunk), add func(Job) error) error {
	var carry []byte
	for line += in.before; ; {
		buf, _ := r.blocks.Get().(*[]byte)
		if buf == nil {
			buf = new([]byte)
		}
		data, whole, last, err := fill(in.stream, append((*buf)[:0], carry...), cut)
		if err != nil {
			return fmt.Errorf("from line %d on, %w", line, err)
		}
		*buf, carry = data, append(carry[:0], data[whole:]...)
		ends := bytes.Count(data[:whole], []byte("\n"))
		b := block{data: data[:whole], line: line, lines: ends + 1, last: last}
		line += int64(ends)
		err = add(func(c *Chunk, emit func() error) error {
			defer r.blocks.Put(buf)
			if err := in.checkText(b.data, b.line); err != nil {
				return err
			}
			parse(b, c)
			return emit()
		})
		if err != nil || last {
			return err
		}
	}
}

var errLongLine = fmt.Errorf("a row is longer than %d MiB, which is the limit; look for a quote that is never closed", MaxLine>>20)

// fill reads on until data holds at least one whole row, or the rest of r.
func fill(r io.Reader, data []byte, cut func([]byte) int) (_ []byte, whole int, last bool, err error) {
	for size := len(data) + blockSize; ; size = min(2*size, MaxLine+1) {
		if cap(data) < size {
			data = append(make([]byte, 0, size+size/8), data...)
		}
		for len(data) < size && err == nil {
			var n int
			n, err = r.Read(data[len(data):size])
			data = data[:len(data)+n]
		}
		switch {
		case err == io.EOF:
			return data, len(data), true, nil
		case err != nil:
			return nil, 0, false, err
		}
		if whole = cut(data); whole > 0 {
			return data, whole, false, nil
		}
		if size > MaxLine {
			return nil, 0, false, errLongLine
		}
	}
}

func afterLastLine(data []byte) int { return bytes.LastIndexByte(data, '\n') + 1 }

// checkText refuses lines, of which the first has this number, that are not in the log's encoding.
func (in *input) checkText(lines []byte, number int64) error {
	valid := func(b []byte) bool { return utf8.Valid(b) && (!in.decoded || !bytes.Contains(b, []byte("\ufffd"))) }
	if valid(lines) {
		return nil
	}
	for line := range bytes.Lines(lines) {
		if !valid(line) {
			break
		}
		number++
	}
	return fmt.Errorf("line %d is not text in %s; state its encoding, as in %s", number, in.encoding, Way("encoding", "windows-1252"))
}
