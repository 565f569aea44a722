package source

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/twmb/avro/ocf"
	"github.com/ulikunitz/xz"

	"github.com/latelab/latelab/internal/small"
)

// An Avro container file is a header and blocks. They are cut apart here, and
// not by the library's reader, so that several cores can decode them.

const (
	avroMagic    = "Obj\x01"
	maxAvroBlock = 256 << 20 // bytes, unpacked
)

type avroHeader struct {
	schema, codec string
	sync          [16]byte // what ends each block
	size          int64    // about
}

// readAvroHeader reads the magic bytes, a map of settings, and the sync mark.
func readAvroHeader(r *bufio.Reader, fileSize int64) (h avroHeader, err error) {
	if magic, _ := r.Peek(len(avroMagic)); string(magic) != avroMagic {
		return h, errors.New("it does not start as Avro files do")
	}
	_, _ = r.Discard(len(avroMagic)) // they are in the buffer
	for {
		count, err := binary.ReadVarint(r)
		if count < 0 && err == nil { // the size of these entries follows
			count = -count
			_, err = binary.ReadVarint(r)
		}
		if err != nil {
			return h, unexpected(err)
		}
		if count == 0 {
			_, err = io.ReadFull(r, h.sync[:])
			return h, unexpected(err)
		}
		for range count {
			key, err := readAvroBytes(r, fileSize)
			if err != nil {
				return h, err
			}
			value, err := readAvroBytes(r, fileSize)
			if err != nil {
				return h, err
			}
			h.size += int64(len(key) + len(value))
			switch string(key) {
			case "avro.schema":
				h.schema = string(value)
			case "avro.codec":
				h.codec = string(value)
			}
		}
	}
}

func readAvroBytes(r *bufio.Reader, fileSize int64) ([]byte, error) {
	size, err := binary.ReadVarint(r)
	switch {
	case err != nil:
		return nil, unexpected(err)
	case size < 0 || size > fileSize:
		return nil, errors.New("a part of it claims more bytes than the file has")
	case size > maxAvroBlock:
		return nil, fmt.Errorf("a block is larger than %d MiB, which is the limit", maxAvroBlock>>20)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(r, data)
	return data, unexpected(err)
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

type avroBlock struct {
	rows int64
	data []byte // packed
}

// readAvroBlock returns io.EOF only if the file ends between two blocks.
func readAvroBlock(r *bufio.Reader, sync [16]byte, fileSize int64) (b avroBlock, err error) {
	if b.rows, err = binary.ReadVarint(r); err != nil {
		return avroBlock{}, err
	}
	if b.rows < 0 || b.rows > maxAvroBlock {
		return b, fmt.Errorf("a block claims %d rows", b.rows)
	}
	if b.data, err = readAvroBytes(r, fileSize); err != nil {
		return b, err
	}
	var mark [16]byte
	if _, err = io.ReadFull(r, mark[:]); err == nil && mark != sync {
		err = errors.New("a block does not end with the file's sync mark")
	}
	return b, unexpected(err)
}

// estimateAvroRows scales the next block up to size bytes.
func estimateAvroRows(r *bufio.Reader, size int64) int64 {
	head, _ := r.Peek(2 * binary.MaxVarintLen64) // reading the block will report any fault
	rows, n := binary.Varint(head)
	if n <= 0 || rows <= 0 || rows > maxAvroBlock {
		return 0
	}
	packed, _ := binary.Varint(head[n:])
	const overhead = 20 // the two counts and the sync mark
	blocks := float64(size) / (float64(max(packed, 0)) + overhead)
	return min(int64(float64(rows)*max(blocks, 1)), maxRatio*size)
}

// An avroCodec unpacks a block that may come to at most limit bytes.
type avroCodec func(packed []byte, limit int64) ([]byte, error)

var avroZstd = sync.OnceValue(func() ocf.Codec { return ocf.MustZstdCodec(nil, nil) })

func findAvroCodec(name string) (avroCodec, error) {
	bounded := func(c ocf.Codec) avroCodec { return c.(ocf.BoundedDecompressor).DecompressBounded }
	switch name {
	case "", "null":
		return func(packed []byte, _ int64) ([]byte, error) { return packed, nil }, nil
	case "deflate":
		return bounded(ocf.DeflateCodec(1)), nil
	case "snappy":
		return bounded(ocf.SnappyCodec()), nil
	case "zstandard":
		return bounded(avroZstd()), nil
	case "bzip2":
		return func(packed []byte, limit int64) ([]byte, error) {
			return readAtMost(bzip2.NewReader(bytes.NewReader(packed)), limit)
		}, nil
	case "xz":
		return func(packed []byte, limit int64) ([]byte, error) {
			r, err := xz.ReaderConfig{DictCap: 64 << 20}.NewReader(bytes.NewReader(packed))
			if err != nil {
				return nil, err
			}
			return readAtMost(r, limit)
		}, nil
	}
	return nil, fmt.Errorf("it is Avro packed with %q, which cannot be read; write it with deflate, snappy, zstandard, bzip2 or xz", name)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := small.Read(r, limit)
	if errors.Is(err, small.ErrTooLarge) {
		return nil, fmt.Errorf("a block unpacks to more than %d MiB, which is the limit", limit>>20)
	}
	return data, err
}
