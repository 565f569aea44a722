package source

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog/internal/store"
)

// headSize is how much of a file is looked at to tell what it is.
const headSize = 128 << 10

// An input is the content of a file: unpacked and, if it is text, in UTF-8.
type input struct {
	name     string
	before   int64 // lines, if this is only a piece of a file
	stored   *store.Content
	file     *io.SectionReader // the stored bytes, or their unpacked copy
	size     int64
	packed   bool
	encoding string // as messages call it
	decoded  bool   // from another than UTF-8, with U+FFFD for what that lacks
	stream   *bufio.Reader
	buffer   int
	remarks  []Cases
	closers  []func()
}

func (in *input) open(ctx context.Context, object store.Object) error {
	stored, err := object.Open(ctx)
	if err != nil {
		return err
	}
	in.stored, in.closers = stored, append(in.closers, stored.Close)
	in.file, in.size = io.NewSectionReader(stored, 0, object.Size), object.Size
	in.buffer = int(min(headSize, 2*in.size+16))
	in.pipe(in.stretch(0, in.size))
	return in.unpack()
}

func (in *input) close() {
	for _, release := range slices.Backward(in.closers) {
		release()
	}
	in.closers = nil
}

// peek returns the start of what is left to read.
func (in *input) peek() ([]byte, error) {
	head, err := in.stream.Peek(in.stream.Size())
	if err == io.EOF {
		err = nil
	}
	return head, err
}

// isWhole reports whether what peek returned is all that is left.
func (in *input) isWhole(head []byte) bool { return len(head) < in.stream.Size()-len(bom) }

func (in *input) pipe(r io.Reader) { in.stream = bufio.NewReaderSize(r, in.buffer) }

func (in *input) unpack() error {
	head, err := in.peek()
	var r io.Reader
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		r, err = gzip.NewReader(in.stream)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), len(head) > 4 && string(head[:4]) == "\x50\x2a\x4d\x18":
		var z *zstd.Decoder
		if z, err = zstd.NewReader(in.stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxPage)); err == nil {
			r, in.closers = z, append(in.closers, z.Close)
		}
	case len(head) > 10 && string(head[:3]) == "BZh" && string(head[4:10]) == "1AY&SY":
		r = bzip2.NewReader(in.stream)
	default:
		return nil
	}
	if err != nil {
		return damaged(err)
	}
	in.packed, in.buffer = true, headSize
	in.pipe(newUnpacked(r, in.size))
	return nil
}

var errBomb = fmt.Errorf("it unpacks to more than %d times its size, which is the limit; if that is right, unpack it first", maxRatio)

// unpacked reads from a decompressor, up to the limit on unpacked size.
type unpacked struct {
	r    io.Reader
	left int64
}

func newUnpacked(r io.Reader, packedSize int64) *unpacked {
	return &unpacked{r, max(ratioFloor, maxRatio*packedSize)}
}

func (u *unpacked) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if u.left -= int64(n); u.left < 0 {
		return n, errBomb
	}
	if err == io.EOF {
		return n, err
	}
	return n, damaged(err)
}

// makeSeekable unpacks a packed file into a temporary one.
func (in *input) makeSeekable(tempDir string) error {
	if !in.packed {
		return nil
	}
	f, err := spool(in.stream, tempDir)
	if err != nil {
		return err
	}
	in.file, in.size, in.closers = io.NewSectionReader(f, 0, f.Size()), f.Size(), append(in.closers, func() { _ = f.Close() })
	return nil
}

// spool copies r into a temporary file in dir, which the caller closes.
func spool(r io.Reader, dir string) (*temp.File, error) {
	f, err := temp.Create(dir)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(f, r); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Encoding finds a text encoding by any of its usual names.
func Encoding(name string) (encoding.Encoding, error) {
	name = strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "-sig")
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", ""), strings.ReplaceAll(name, "-", "_"), strings.Replace(name, "utf", "utf-", 1)} {
		if e, err := htmlindex.Get(spelling); err == nil && e != encoding.Replacement {
			return e, nil
		}
		if e, err := ianaindex.IANA.Encoding(spelling); err == nil && e != nil {
			return e, nil
		}
	}
	return nil, fmt.Errorf("%q is not a known encoding; try utf-8, utf-16le, windows-1252, windows-1251, shift_jis or gbk", name)
}

// decode turns the stream into UTF-8 whose lines end in \n. A byte-order mark overrules the encoding that is named.
func (in *input) decode(name string) error {
	head, err := in.peek()
	if err != nil {
		return err
	}
	from, err := Encoding(cmp.Or(name, "utf-8"))
	if err != nil {
		return err
	}
	in.encoding = cmp.Or(name, "UTF-8")
	if in.decoded = from != unicode.UTF8 || len(head) > 0 && head[0] >= 0xfe; in.decoded { // as UTF-16's mark starts
		in.pipe(transform.NewReader(in.stream, unicode.BOMOverride(from.NewDecoder())))
		if head, err = in.peek(); err != nil {
			return err
		}
	}
	if isBinary(head[:min(len(head), 1024)]) {
		return fmt.Errorf("it is neither a known format (%s) nor text in %s; if it is text, state its encoding, as in %s",
			strings.Join(Formats(), ", "), in.encoding, Way("encoding", "utf-16le"))
	}
	if returns, feeds := bytes.Count(head, []byte("\r")), bytes.Count(head, []byte("\n")); returns > feeds && !bytes.Contains(head, []byte("\r\n")) {
		in.pipe(oldMacLines{in.stream})
		head, err = in.peek()
	}
	_, _ = in.stream.Discard(len(head) - len(bytes.TrimLeft(head, bom))) // they are in the buffer
	return err
}

// isBinary allows text a stray control character or two.
func isBinary(head []byte) bool {
	controls := 0
	for _, c := range head {
		if c < '\t' && c != '\x01' { // Hive separates cells with \x01
			controls++
		}
	}
	return controls > 2
}

const bom = "\ufeff"

// oldMacLines reads text whose lines end in \r.
type oldMacLines struct{ r io.Reader }

func (m oldMacLines) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// estimateRows scales the lines in head up to the whole file.
func (in *input) estimateRows(head []byte) int64 {
	lines := int64(bytes.Count(head, []byte("\n")))
	if len(head) < headSize-len(bom) {
		return lines
	}
	size := in.size
	if in.packed {
		size *= 5 // about what logs shrink by
	}
	return max(lines, 1) * size / int64(len(head))
}
