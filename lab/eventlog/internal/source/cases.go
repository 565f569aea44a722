package source

import (
	"fmt"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/results"
)

// Cases counts the places that one doubt is true of. A doubt with no code is
// only a note on how the log was read.
type Cases struct {
	results.Doubt
	First string // the place of the first
	Count int64
	Noun  string // what is counted
}

// Noted returns one case of something that needs no action. The noun and the place may be empty.
func Noted(noun, place, format string, args ...any) Cases {
	return Doubted(results.Doubt{Sentence: fmt.Sprintf(format, args...)}, noun, place)
}

// Doubted returns one case of a doubt. With no noun its cases are not counted.
func Doubted(d results.Doubt, noun, place string) Cases {
	return Cases{Doubt: d, First: place, Count: 1, Noun: noun}
}

// Total returns the doubt, with its count and its first place in the sentence.
func (c Cases) Total() results.Doubt {
	switch {
	case c.Count > 1 && c.Noun != "":
		c.Sentence += fmt.Sprintf(" (%s, first at %s)", text.Plural(c.Count, c.Noun), c.First)
	case c.First != "":
		c.Sentence += " (" + c.First + ")"
	}
	return c.Doubt
}

// Merge adds c to a list, or counts it if its sentence is there already.
func Merge(list []Cases, c Cases) []Cases {
	for i := range list {
		if list[i].Sentence == c.Sentence {
			list[i].Count += c.Count
			return list
		}
	}
	return append(list, c)
}

func (c *Chunk) remark(met Cases) { c.Remarks = Merge(c.Remarks, met) }
