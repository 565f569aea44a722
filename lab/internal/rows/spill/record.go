package spill

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
)

const sign = 1 << 63

// AppendInt appends eight bytes that sort as n does.
func AppendInt(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint64(dst, uint64(n)^sign) }

// Int reads the number that [AppendInt] wrote at the start of b.
func Int(b []byte) int64 { return int64(binary.BigEndian.Uint64(b) ^ sign) }

// word returns eight bytes of a key as a number, with zeros past its end.
func word(key []byte, from int) uint64 {
	if len(key) >= from+8 {
		return binary.BigEndian.Uint64(key[from:])
	}
	var padded [8]byte
	copy(padded[:], key[min(from, len(key)):])
	return binary.BigEndian.Uint64(padded[:])
}

// AppendRecord appends the two lengths, the key and the value. A record is so in memory, on disk and between processes.
func AppendRecord(dst, key, value []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(key)))
	dst = binary.AppendUvarint(dst, uint64(len(value)))
	return append(append(dst, key...), value...)
}

// splitRecord reads the record at the start of b. Its size is 0 if b ends too soon.
func splitRecord(b []byte) (key, value []byte, size int) {
	var keySize, valueSize, head int
	if len(b) >= 2 && b[0]|b[1] < 0x80 {
		keySize, valueSize, head = int(b[0]), int(b[1]), 2
	} else {
		first, n := binary.Uvarint(b)
		if n <= 0 {
			return nil, nil, 0
		}
		second, m := binary.Uvarint(b[n:])
		if m <= 0 {
			return nil, nil, 0
		}
		keySize, valueSize, head = int(first), int(second), n+m
	}
	size = head + keySize + valueSize
	if size > len(b) {
		return nil, nil, 0
	}
	return b[head : head+keySize], b[head+keySize : size], size
}

// EachRecord shows each the records that r holds, which are valid during the call.
func EachRecord(r io.Reader, each func(key, value []byte) error) error {
	records := bufio.NewScanner(r)
	records.Buffer(make([]byte, 64<<10), math.MaxInt32)
	records.Split(func(data []byte, ended bool) (int, []byte, error) {
		switch _, _, size := splitRecord(data); {
		case size > 0:
			return size, data[:size], nil
		case ended && len(data) > 0:
			return 0, nil, io.ErrUnexpectedEOF
		}
		return 0, nil, nil
	})
	for records.Scan() {
		key, value, _ := splitRecord(records.Bytes())
		if err := each(key, value); err != nil {
			return err
		}
	}
	return records.Err()
}
