package eventlog

import (
	"math/bits"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// Keys numbers texts 0, 1, 2… in the order in which it first meets them,
// across batches. The zero value is ready for use.
type Keys struct {
	values []string
	index  index

	// What the last batch's codes stand for; 0 is not yet known, else the code + 1.
	dictionary []string
	known      []int32
}

// Codes appends to dst the number of each text in column c, or -1 for null.
// It looks each text up once for as long as batches share a dictionary.
func (k *Keys) Codes(b *Batch, c int, dst []int32) []int32 {
	codes, values := b.Texts(c)
	if len(values) != len(k.dictionary) || unsafe.SliceData(values) != unsafe.SliceData(k.dictionary) {
		k.dictionary, k.known = values, source.Resize(k.known, len(values))
		clear(k.known)
	}
	start := len(dst)
	dst = append(dst, codes...)
	out, known := dst[start:], k.known
	for i, code := range out {
		if code < 0 {
			continue
		}
		if known[code] == 0 {
			known[code] = k.Code(values[code]) + 1
		}
		out[i] = known[code] - 1
	}
	return dst
}

// Code returns the number of one text.
func (k *Keys) Code(text string) int32 {
	if 2*len(k.values) >= len(k.index) {
		k.index = k.index.grown()
	}
	hash := uint32(xxhash.Sum64String(text))
	for at := k.index.first(hash); ; at = k.index.next(at) {
		switch s := &k.index[at]; {
		case s.code == 0:
			k.values = append(k.values, strings.Clone(text))
			*s = slot{hash, int32(len(k.values))}
			return s.code - 1
		case s.hash == hash && k.values[s.code-1] == text:
			return s.code - 1
		}
	}
}

// Values returns the texts by their numbers. The caller must not change it.
func (k *Keys) Values() []string { return k.values }

// An index is an open-addressed hash table whose length is a power of two. It
// holds no pointers, so millions of keys cost the collector nothing.
type index []slot

type slot struct {
	hash uint32
	code int32 // + 1; 0 for an empty slot
}

func (x index) first(hash uint32) int { return int(hash) & (len(x) - 1) }
func (x index) next(at int) int       { return (at + 1) & (len(x) - 1) }

func (x index) grown() index {
	larger := make(index, max(64, 2*len(x)))
	for _, s := range x {
		if s.code == 0 {
			continue
		}
		at := larger.first(s.hash)
		for larger[at].code != 0 {
			at = larger.next(at)
		}
		larger[at] = s
	}
	return larger
}

// An interner builds the dictionary of one batch, in one allocation.
type interner struct {
	index index
	data  []byte
	ends  []int // of each text in data, after a leading 0
}

// reset makes room for up to n texts.
func (t *interner) reset(n int) {
	t.index = source.Resize(t.index, 2<<bits.Len(uint(n)))
	clear(t.index)
	t.data, t.ends = t.data[:0], append(t.ends[:0], 0)
}

func (t *interner) code(text []byte) int32 {
	hash := uint32(xxhash.Sum64(text))
	for at := t.index.first(hash); ; at = t.index.next(at) {
		switch s := &t.index[at]; {
		case s.code == 0:
			t.data = append(t.data, text...)
			*s = slot{hash, int32(len(t.ends))}
			t.ends = append(t.ends, len(t.data))
			return s.code - 1
		case s.hash == hash && string(t.data[t.ends[s.code-1]:t.ends[s.code]]) == string(text):
			return s.code - 1
		}
	}
}

// end takes data with one more text at its end, which it does not look up.
// It returns the text's code, or -1 if that is empty.
func (t *interner) end(data []byte) int32 {
	if len(data) == len(t.data) {
		return -1
	}
	t.data, t.ends = data, append(t.ends, len(data))
	return int32(len(t.ends) - 2)
}

func (t *interner) strings() []string {
	all, values := string(t.data), make([]string, len(t.ends)-1)
	for i := range values {
		values[i] = all[t.ends[i]:t.ends[i+1]]
	}
	return values
}
