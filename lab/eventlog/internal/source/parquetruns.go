package source

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	pf "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// unpackPage unpacks a page into dst, which is as long as the page should be.
func unpackPage(codec pf.CompressionCodec, dst, data []byte) ([]byte, error) {
	switch codec {
	case pf.Snappy:
		if n, err := s2.DecodedLen(data); err != nil || n != len(dst) {
			return dst, errPageSize
		}
	case pf.Lz4, pf.Lz4Raw:
		if codec == pf.Lz4 && unpackHadoop(dst, data) {
			return dst, nil
		}
		n, err := lz4.UncompressBlock(data, dst)
		return dst[:max(n, 0)], err
	}
	return parquet.LookupCompressionCodec(codec).Decode(dst[:0], data)
}

// unpackHadoop tries LZ4 blocks that each follow their two sizes. Writers
// have used Parquet's first LZ4 code both for this and for a bare block.
func unpackHadoop(dst, data []byte) bool {
	for len(data) >= 8 {
		size, packed := int(binary.BigEndian.Uint32(data)), int(binary.BigEndian.Uint32(data[4:]))
		if size > len(dst) || packed > len(data)-8 {
			return false
		}
		if n, err := lz4.UncompressBlock(data[8:8+packed], dst[:size]); err != nil || n != size {
			return false
		}
		dst, data = dst[size:], data[8+packed:]
	}
	return len(dst) == 0 && len(data) == 0
}

var errRuns = errors.New("a page does not hold as many values as it claims")

// firstRuns returns those runs of run-length data that hold its first n values.
func firstRuns(data []byte, width, n int) ([]byte, error) {
	const padding = 1 << 16 // writers fill their last run out to a round number
	at := 0
	for n > 0 {
		header, size := binary.Uvarint(data[at:])
		count, bytes := header>>1, uint64(width+7)/8
		if size <= 0 || count > uint64(n)+padding {
			return nil, errRuns
		}
		if header&1 == 1 {
			count, bytes = count*8, count*uint64(width)
		}
		if at, n = at+size+int(bytes), n-int(count); at > len(data) {
			return nil, errRuns
		}
	}
	return data[:at], nil
}

// allLevelsAre recognises the single run of a page that has no nulls.
func allLevelsAre(data []byte, top, n int) bool {
	header, size := binary.Uvarint(data)
	return size > 0 && size < len(data) && header == uint64(n)<<1 && data[size] == byte(top)
}

func decodeLevels(dst, data []byte, top, n int) ([]byte, error) {
	encoding := rle.Encoding{BitWidth: bits.Len(uint(top))}
	data, err := firstRuns(data, encoding.BitWidth, n)
	if err != nil {
		return dst, err
	}
	if dst, err = encoding.DecodeLevels(dst[:0], data); err != nil {
		return dst, err
	}
	return dst[:n], nil
}

// decodeCodes reads n positions in a dictionary of the given size.
func decodeCodes(dst []int32, data []byte, n, size int) ([]int32, error) {
	switch {
	case n == 0:
		return dst[:0], nil
	case len(data) == 0 || data[0] > 32:
		return dst, errRuns
	case data[0] == 0:
		dst = Resize(dst, n)
		clear(dst)
	default:
		encoding := rle.Encoding{BitWidth: int(data[0])}
		runs, err := firstRuns(data[1:], encoding.BitWidth, n)
		if err != nil {
			return dst, err
		}
		if dst, err = encoding.DecodeInt32(dst[:0], runs); err != nil {
			return dst, err
		}
	}
	for _, code := range dst[:n] {
		if uint(code) >= uint(size) {
			return dst, errors.New("a value is not in its dictionary")
		}
	}
	return dst[:n], nil
}
