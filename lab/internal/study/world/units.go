package world

import (
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// Units are the sets of a shard's events that travel together. They are known
// only if the log names them, or delays are drawn for them.
type Units struct {
	Of    []int32 // by event; nil if they are not known
	Count int
	// Places holds each unit's number in the whole source, rising. If delays are
	// drawn, that is its place in their stream.
	Places []int64

	marks []mark
}

// A mark says how a shard's part of a unit stands to the rest of it.
type mark = uint8

const (
	counts mark = 1 << iota // no earlier shard has a part
	leads                   // it has an event at the unit's first time
	spans                   // the unit has events of several keys
)

// Spans reports whether a unit has events of several keys, in this shard or in others.
func (u Units) Spans(unit int32) bool { return u.marks[unit]&spans != 0 }

// UnitName returns the id of an event's unit, or "" if it has none.
func (s *Shard) UnitName(event int) string {
	if names := s.UnitNames(); names != nil {
		return names.At(event)
	}
	return ""
}

// localUnits numbers a shard's units with no regard to other shards: first those
// with an id, in its order, then each event that has none.
func localUnits(e *dataset.Events) (of []int32, named, all int) {
	of, names := make([]int32, e.Len()), e.UnitNames()
	if names != nil {
		named = len(names.Names)
	}
	all = named
	for i := range of {
		if names != nil && names.Of[i] != names.Null() {
			of[i] = names.Of[i]
		} else {
			of[i], all = int32(all), all+1
		}
	}
	return of, named, all
}

// A unitList takes one shard's units in the order of their places.
type unitList struct {
	shelf *temp.Shelf // nil keeps them in memory
	pages []temp.Value[unitPage]
	page  unitPage
}

type unitPage struct {
	Local  []int32
	Places []int64
	Marks  []mark
}

func (l *unitList) add(local int32, place int64, marks mark) error {
	p := &l.page
	p.Local, p.Places, p.Marks = append(p.Local, local), append(p.Places, place), append(p.Marks, marks)
	if len(p.Local) < 16<<10 {
		return nil
	}
	page, err := temp.Keep(l.shelf, new(l.page))
	l.pages, l.page = append(l.pages, page), unitPage{}
	return err
}

func (l *unitList) load(e *dataset.Events) (Units, error) {
	of, _, all := localUnits(e)
	u := Units{Of: of, Places: make([]int64, 0, all), marks: make([]mark, 0, all)}
	number := make([]int32, all)
	take := func(page *unitPage) {
		for k, place := range page.Places {
			// The copies of a changed event have the place of the event itself.
			if u.Count == 0 || u.Places[u.Count-1] != place {
				u.Count, u.Places, u.marks = u.Count+1, append(u.Places, place), append(u.marks, 0)
			}
			number[page.Local[k]] = int32(u.Count - 1)
			u.marks[u.Count-1] |= page.Marks[k]
		}
	}
	for _, kept := range l.pages {
		page, err := kept.Get()
		if err != nil {
			return u, err
		}
		take(page)
	}
	take(&l.page)
	for i, local := range of {
		of[i] = number[local]
	}
	return u, nil
}
