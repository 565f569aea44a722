package feed

import "github.com/latelab/latelab/lab/eventlog"

// The codes that stand for no text.
const (
	Null    = -1
	Unkept  = -2 // [Coder.Keep] refused it
	unknown = -3
)

// A Coder numbers the texts of a column from 0, across batches. It numbers only
// those that it is asked about. Its zero value is ready for use.
type Coder struct {
	// Keep, if not nil, picks the texts to number.
	Keep func(text string) bool

	keys       eventlog.Keys
	codes      []int32 // of the current rows
	dictionary []string
	known      []int32 // the number of each of its entries
}

// Begin readies the coder for a column of text, in the current rows.
func (k *Coder) Begin(c *Column) {
	if len(k.dictionary) > len(c.Texts) || len(k.dictionary) > 0 && &k.dictionary[0] != &c.Texts[0] {
		k.known = k.known[:0]
	}
	k.codes, k.dictionary = c.Codes, c.Texts
	for len(k.known) < len(c.Texts) {
		k.known = append(k.known, unknown)
	}
}

// Code returns the number of the text in row i, or Null or Unkept.
func (k *Coder) Code(i int) int32 {
	local := k.codes[i]
	if local < 0 {
		return Null
	}
	if k.known[local] == unknown {
		k.known[local] = k.number(k.dictionary[local])
	}
	return k.known[local]
}

func (k *Coder) number(text string) int32 {
	switch {
	case text == "":
		return Null
	case k.Keep != nil && !k.Keep(text):
		return Unkept
	}
	return k.keys.Code(text)
}

// CodeOrEmpty is Code, with a null numbered as the empty text.
func (k *Coder) CodeOrEmpty(i int) int32 {
	if code := k.Code(i); code != Null {
		return code
	}
	return k.Empty()
}

// Empty returns the number of the empty text.
func (k *Coder) Empty() int32 { return k.keys.Code("") }

// appendAll appends CodeOrEmpty of every row.
func (k *Coder) appendAll(dst []int32) []int32 {
	dst = append(dst, k.codes...)
	out, known := dst[len(dst)-len(k.codes):], k.known
	for i, local := range out {
		if local >= 0 && known[local] >= 0 {
			out[i] = known[local]
		} else {
			out[i] = k.CodeOrEmpty(i)
		}
	}
	return dst
}

// Values returns the texts by their numbers. The caller must not change it.
func (k *Coder) Values() []string { return k.keys.Values() }

// An EmptyCode finds the number of the empty text in a column whose texts only grow. Its zero value is ready for use.
type EmptyCode struct{ before int }

// In returns that number, or Null.
func (e *EmptyCode) In(texts []string) int32 {
	for ; e.before < len(texts); e.before++ {
		if texts[e.before] == "" {
			return int32(e.before)
		}
	}
	return Null
}
