package source

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pf "github.com/parquet-go/parquet-go/format"
)

// A pageCursor walks the pages of one column of a row group. The library
// decodes their headers, codecs and encodings; the cursor keeps the buffers
// from page to page, and checks each size before anything is allocated.
type pageCursor struct {
	leaf    *leaf
	codec   pf.CompressionCodec
	size    int64
	left    int64 // values in pages not yet read
	stream  *bufio.Reader
	decoder *thrift.Decoder

	raw, plain       []byte
	repeats, defines []byte
	codes            []int32
	values           valueBuffers
	spread           Vector // buffers for values with their nulls put back
	lists            listBuilder

	dict     *Vector
	current  Vector
	at, rows int
}

func (p *pageCursor) start(in *input, l *leaf, meta *pf.ColumnMetaData) {
	offset := meta.DataPageOffset
	if d := meta.DictionaryPageOffset; d > 0 && (d < offset || offset == 0) {
		offset = d
	}
	const leftOut = 100 // parquet-mr up to 1.2.8 did not count the header of the dictionary
	section := in.stretch(offset, meta.TotalCompressedSize+leftOut)
	if p.stream == nil {
		p.stream = bufio.NewReaderSize(section, 4096)
		p.decoder = thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(p.stream))
	}
	p.stream.Reset(section)
	p.leaf, p.codec, p.left, p.size = l, meta.Codec, meta.NumValues, min(in.size, meta.TotalCompressedSize)
	p.dict, p.at, p.rows, p.lists = nil, 0, 0, listBuilder{}
}

func (p *pageCursor) spent() bool { return p.at == p.rows && p.left == 0 }

// ready returns how many rows take can give, at least one.
func (p *pageCursor) ready() (int, error) {
	if p.codec == pf.LZO {
		return 0, errors.New("it is packed with LZO, which cannot be read; write it with Snappy or zstd")
	}
	for p.at == p.rows {
		if p.left <= 0 {
			return 0, damaged(errors.New("it has fewer values than there are rows"))
		}
		if err := p.next(); err != nil {
			return 0, damaged(err)
		}
	}
	return p.rows - p.at, nil
}

func (p *pageCursor) take(n int) Vector {
	p.at += n
	return p.current.slice(p.at-n, p.at)
}

var errPageSize = errors.New("a page does not have the size that it claims")

// next reads one page, which may be the dictionary.
func (p *pageCursor) next() error {
	var h pf.PageHeader
	if err := p.decoder.Decode(&h); err != nil {
		return err
	}
	size := int(h.UncompressedPageSize)
	if h.CompressedPageSize < 0 || int64(h.CompressedPageSize) > p.size || size < 0 || size > maxPage {
		return errPageSize
	}
	p.raw = Resize(p.raw, int(h.CompressedPageSize))
	if _, err := io.ReadFull(p.stream, p.raw); err != nil {
		return err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(p.raw) {
		return errors.New("a page fails its checksum")
	}
	switch {
	case h.Type == pf.DictionaryPage && h.DictionaryPageHeader.Valid:
		data, err := p.unpack(p.raw, size)
		if err != nil {
			return err
		}
		dict, err := new(valueBuffers).decode(p.leaf.values, &parquet.Plain, data, int(h.DictionaryPageHeader.V.NumValues))
		p.dict = &dict
		return err
	case h.Type == pf.DataPage && h.DataPageHeader.Valid:
		return p.pageV1(&h.DataPageHeader.V, size)
	case h.Type == pf.DataPageV2 && h.DataPageHeaderV2.Valid:
		return p.pageV2(&h.DataPageHeaderV2.V, size)
	}
	return fmt.Errorf("a page is of the unknown type %d", h.Type)
}

// pageV1 reads a page that is packed whole, each run of levels after its length.
func (p *pageCursor) pageV1(h *pf.DataPageHeader, size int) error {
	data, err := p.unpack(p.raw, size)
	if err != nil {
		return err
	}
	var levels [2][]byte
	for i, top := range [2]int{p.leaf.column.MaxRepetitionLevel(), p.leaf.column.MaxDefinitionLevel()} {
		if top == 0 {
			continue
		}
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			return errPageSize
		}
		end := 4 + int(binary.LittleEndian.Uint32(data))
		levels[i], data = data[4:end], data[end:]
	}
	return p.decode(int(h.NumValues), levels[0], levels[1], h.Encoding, data)
}

// pageV2 reads a page whose levels come first and are not packed.
func (p *pageCursor) pageV2(h *pf.DataPageHeaderV2, size int) (err error) {
	middle := int(h.RepetitionLevelsByteLength)
	end := middle + int(h.DefinitionLevelsByteLength)
	if middle < 0 || end < middle || end > min(size, len(p.raw)) {
		return errPageSize
	}
	data := p.raw[end:]
	if (!h.IsCompressed.Valid || h.IsCompressed.V) && len(data) > 0 {
		if data, err = p.unpack(data, size-end); err != nil {
			return err
		}
	}
	return p.decode(int(h.NumValues), p.raw[:middle], p.raw[middle:end], h.Encoding, data)
}

func (p *pageCursor) unpack(data []byte, size int) (_ []byte, err error) {
	if p.codec != pf.Uncompressed {
		p.plain, err = unpackPage(p.codec, Resize(p.plain, size), data)
		data = p.plain
	}
	if err == nil && len(data) != size {
		err = errPageSize
	}
	return data, err
}

// decode makes the current vector from a page of n values and nulls.
func (p *pageCursor) decode(n int, repeats, defines []byte, encoding pf.Encoding, data []byte) (err error) {
	if n < 0 || int64(n) > min(p.left, maxPage/8) {
		return errPageSize
	}
	p.left -= int64(n)
	present, top, isList := n, p.leaf.column.MaxDefinitionLevel(), len(p.leaf.lists) > 0
	if top > 0 && (isList || !allLevelsAre(defines, top, n)) {
		if p.defines, err = decodeLevels(p.defines, defines, top, n); err != nil {
			return err
		}
		present = bytes.Count(p.defines, []byte{byte(top)})
	}
	var v Vector
	if encoding == pf.RLEDictionary || encoding == pf.PlainDictionary { //nolint:staticcheck // old files have it
		if p.dict == nil {
			return errors.New("a dictionary is missing")
		}
		p.codes, err = decodeCodes(p.codes, data, present, p.dict.Len())
		v = Vector{Form: p.dict.Form, Dict: p.dict, Codes: p.codes}
	} else {
		v, err = p.values.decode(p.leaf.values, parquet.LookupEncoding(encoding), data, present)
	}
	switch {
	case err != nil:
		return err
	case isList:
		if p.repeats, err = decodeLevels(p.repeats, repeats, len(p.leaf.lists), n); err != nil {
			return err
		}
		v = p.lists.add(p.leaf, &v, p.repeats, p.defines, p.left == 0)
		n = v.Len()
	case present < n:
		v = withNulls(&p.spread, &v, p.defines, byte(top))
	}
	p.current, p.at, p.rows = v, 0, n
	return nil
}

// withNulls spreads the values of v over the rows whose level is top, using
// the buffers of own.
func withNulls(own, v *Vector, levels []byte, top byte) Vector {
	own.reset(v.Form)
	switch {
	case v.Dict != nil:
		own.Codes = spread(own.Codes, v.Codes, levels, top, -1)
		return Vector{Form: v.Form, Dict: v.Dict, Codes: own.Codes}
	case v.Form == Bytes:
		own.Starts, own.Ends = spread(own.Starts, v.Starts, levels, top, 0), spread(own.Ends, v.Ends, levels, top, 0)
	case v.Form < Int:
		own.Floats = spread(own.Floats, v.Floats, levels, top, 0)
	default:
		own.Ints = spread(own.Ints, v.Ints, levels, top, 0)
		if len(v.Nanos) > 0 {
			own.Nanos = spread(own.Nanos, v.Nanos, levels, top, 0)
		}
	}
	own.Marks = Resize(own.Marks, len(levels))
	next := 0
	for i, level := range levels {
		if own.Marks[i] = Null; level == top {
			own.Marks[i] = v.Mark(next)
			next++
		}
	}
	out := *own
	out.Data = v.Data
	return out
}

func spread[T any](dst, values []T, levels []byte, top byte, null T) []T {
	dst = Resize(dst, len(levels))
	next := 0
	for i, level := range levels {
		if dst[i] = null; level == top {
			dst[i] = values[next]
			next++
		}
	}
	return dst
}

// Resize gives s the length n; what it holds is left to chance.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
