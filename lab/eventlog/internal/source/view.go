package source

import (
	"cmp"
	"slices"
	"strings"
)

// A View is a column: one that files store, or one that is worked out from others.
type View struct {
	Name string
	Way  ViewWay
	From []*View
	// Field is what to take from inside a cell.
	Field string
	// ClockDigits is how many digits a time of day has, where it is a number: 4 or 6.
	ClockDigits int
}

// A ViewWay is how a view comes from its columns.
type ViewWay uint8

// The ways.
const (
	Stored          ViewWay = iota
	InObject                // a field of the JSON object that a cell holds
	InHeaders               // a header of a Kafka record
	DateAndClock            // a date and a time of day, as one text
	SecondsAndNanos         // an instant as protobuf has it
	TimestampType           // Spark's number for a Kafka timestamp's type, as Kafka names it
)

// A Lens says what to ask of the files for some views, and how to work the
// views out from the answer. Each value on the way has a slot.
type Lens struct {
	Request *Request

	slots  map[string]int // by the name of the view
	stored []int          // the slot of each name of the request
	steps  []*step        // each after those that it draws on
	wanted []int          // the slot of each view
}

// A step fills some slots from others: all the fields of one cell, or one view of another way.
type step struct {
	view     *View // the first that it fills
	from, to []int
	fields   []string
	needed   []bool
	root     *jsonNode
}

// NewLens plans the reading of views. Where a view is needed, a cell that is cut
// off before it makes a bad row; otherwise the view is only null there.
func NewLens(views []*View, needed []bool) *Lens {
	l := &Lens{Request: new(Request), slots: map[string]int{}}
	for i, v := range views {
		l.wanted = append(l.wanted, l.slot(v))
		if i < len(needed) && needed[i] {
			l.need(v)
		}
	}
	for _, s := range l.steps {
		s.root = newJSONTree(s.fields, s.needed)
	}
	return l
}

func (l *Lens) slot(v *View) int {
	if at, ok := l.slots[v.Name]; ok {
		return at
	}
	var from []int
	for _, source := range v.From {
		from = append(from, l.slot(source))
	}
	at := len(l.slots)
	l.slots[v.Name] = at
	if v.Way == Stored {
		l.stored = append(l.stored, at)
		l.Request.Names, l.Request.Needed = append(l.Request.Names, v.Name), append(l.Request.Needed, false)
		return at
	}
	i := slices.IndexFunc(l.steps, func(s *step) bool { return v.Field != "" && s.view.Way == v.Way && slices.Equal(s.from, from) })
	if i < 0 {
		i, l.steps = len(l.steps), append(l.steps, &step{view: v, from: from})
	}
	s := l.steps[i]
	s.to, s.fields, s.needed = append(s.to, at), append(s.fields, v.Field), append(s.needed, false)
	return at
}

func (l *Lens) need(v *View) {
	at := l.slots[v.Name]
	if i := slices.Index(l.stored, at); i >= 0 {
		l.Request.Needed[i] = true
	}
	for _, s := range l.steps {
		if i := slices.Index(s.to, at); i >= 0 {
			s.needed[i] = true
		}
	}
	for _, source := range v.From {
		l.need(source)
	}
}

// A Viewer works a lens's views out, chunk by chunk. Each core has its own.
type Viewer struct {
	lens  *Lens
	slots []*Vector
	own   []Chunk // the buffers of each step
	views []*Vector
}

// Viewer returns a new viewer.
func (l *Lens) Viewer() *Viewer {
	return &Viewer{lens: l, slots: make([]*Vector, len(l.slots)), own: make([]Chunk, len(l.steps)), views: make([]*Vector, len(l.wanted))}
}

// Show returns a vector for each view, and adds to the chunk's broken rows.
func (v *Viewer) Show(c *Chunk) []*Vector {
	for i, at := range v.lens.stored {
		v.slots[at] = &c.Columns[i]
	}
	for i, s := range v.lens.steps {
		own := &v.own[i]
		own.begin("", 0, len(s.to))
		first, last := v.slots[s.from[0]], v.slots[s.from[len(s.from)-1]]
		switch s.view.Way {
		case DateAndClock:
			joinTimes(own, first, last, c.Len, s.view.ClockDigits)
		case SecondsAndNanos:
			joinSeconds(own, s.view.Name, first, last, c.Len)
		case TimestampType:
			nameTimestampTypes(own, first, c.Len)
		default:
			openCells(own, s, first, last, c.Len, nil)
		}
		for j, at := range s.to {
			v.slots[at] = &own.Columns[j]
		}
		if len(own.Broken) > 0 {
			c.Broken = append(c.Broken, own.Broken...)
			slices.SortStableFunc(c.Broken, func(a, b Broken) int { return cmp.Compare(a.Index, b.Index) })
			c.Broken = slices.CompactFunc(c.Broken, func(a, b Broken) bool { return a.Index == b.Index })
		}
	}
	for i, at := range v.lens.wanted {
		v.views[i] = v.slots[at]
	}
	return v.views
}

// At finds the value of a row, through the dictionary if there is one. It
// returns a nil vector for null.
func (v *Vector) At(row int) (_ *Vector, i int) {
	if i = row; v.Dict != nil {
		v, i = v.Dict, int(v.Codes[row])
	}
	if v.Form == Absent || i < 0 || v.Mark(i) == Null {
		return nil, 0
	}
	return v, i
}

// textAt returns a row's value if it is text or bytes.
func (v *Vector) textAt(row int) []byte {
	if v, i := v.At(row); v != nil && v.Form == Bytes {
		return v.Bytes(i)
	}
	return nil
}

// A Holder is one column, or a pair, whose cells may have fields inside them.
type Holder struct {
	View          // of any such field, less its name
	Prefix string // of the fields' names

	found fieldSet
	own   Chunk
}

// Holders lists the ways in which stored columns of text may hold fields.
func Holders(texts []string) []*Holder {
	var holders []*Holder
	add := func(way ViewWay, prefix string, from ...string) {
		h := &Holder{View: View{Way: way}, Prefix: prefix + "."}
		for _, name := range from {
			h.From = append(h.From, &View{Name: name})
		}
		holders = append(holders, h)
	}
	for _, name := range texts {
		add(InObject, name, name)
		switch {
		case strings.EqualFold(name, "headers"), strings.HasPrefix(name, "column_"):
			add(InHeaders, name, name)
		case name == "headers.key" && slices.Contains(texts, "headers.value"):
			add(InHeaders, "headers", name, "headers.value")
		}
	}
	return holders
}

// Learn notes the fields in some rows of the holder's columns.
func (h *Holder) Learn(first, last *Vector, rows int) {
	h.own.begin("", 0, 0)
	openCells(&h.own, &step{view: &h.View, root: &jsonNode{column: -1}}, first, last, rows, &h.found)
}

// Views returns a view of each field that has been learnt.
func (h *Holder) Views() []*View {
	var views []*View
	for _, field := range foldMaps(h.found.leaves()) {
		if field != "" {
			views = append(views, &View{Name: h.Prefix + field, Way: h.Way, From: h.From, Field: field})
		}
	}
	return views
}
