package lake

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Positions are some rows of a file, counted from 0, as runs in rising order.
type Positions []Run

// A Run is the rows from one position up to, but not including, another.
type Run struct{ From, To int64 }

// Count returns the number of rows.
func (p Positions) Count() (n int64) {
	for _, r := range p {
		n += r.To - r.From
	}
	return n
}

// runs returns the rows of a bitmap.
func runs(rows *roaring64.Bitmap) (p Positions) {
	for each := rows.Iterator(); each.HasNext(); {
		if row := int64(each.Next()); len(p) > 0 && p[len(p)-1].To == row {
			p[len(p)-1].To++
		} else {
			p = append(p, Run{row, row + 1})
		}
	}
	return p
}

var errVector = errors.New("it is cut off or damaged")

// storedVector reads a deletion vector as both Delta and Iceberg keep it in a
// file: after its length, and before its CRC-32.
func (t *table) storedVector(path string, at, size, count int64) (*roaring64.Bitmap, error) {
	if size < 8 {
		return nil, errVector
	}
	framed, err := t.bytes(path, at, size)
	if err != nil {
		return nil, err
	}
	data, sum := framed[4:size-4], framed[size-4:]
	if int64(binary.BigEndian.Uint32(framed)) != size-8 || binary.BigEndian.Uint32(sum) != crc32.ChecksumIEEE(data) {
		return nil, errVector
	}
	return parseVector(data, count)
}

// parseVector reads a deletion vector of count rows: a magic number, and then a
// 64-bit Roaring bitmap in its portable form.
func parseVector(data []byte, count int64) (*roaring64.Bitmap, error) {
	const magic, mostRows = "\xd1\xd3\x39\x64", 1 << 40
	rows := roaring64.New()
	bitmap, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || rows.UnmarshalBinary(bitmap) != nil || rows.GetCardinality() != uint64(count) || count > 0 && rows.Maximum() >= mostRows {
		return nil, errVector
	}
	return rows, nil
}
