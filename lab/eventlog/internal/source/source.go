// Package source opens the files of a log and cuts them into chunks of raw
// columns. It knows formats; what a value means is for its caller to say.
package source

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// Limits, each far above real use, on what a file may ask of the reader.
const (
	MaxLine    = 16 << 20 // bytes in one row of text
	MaxColumns = 16_384
	MaxNesting = 100
	maxPage    = 1 << 30   // bytes in one unpacked Parquet page or Arrow buffer
	maxRatio   = 500       // unpacked size over packed size...
	ratioFloor = 256 << 20 // ...once this much has been unpacked
	chunkRows  = 32 << 10
)

// A format is one kind of file. Those with magic bytes need random access;
// the others are text.
type format struct {
	name    string
	endings []string
	magic   []string
	open    func(*input, Settings) (Table, error)
}

var formats = []format{
	{"parquet", []string{".parquet", ".parq", ".pq"}, []string{"PAR1"}, openParquet},
	{"arrow", []string{".arrow", ".arrows", ".feather", ".ipc"}, []string{arrowMagic, "\xff\xff\xff\xff"}, openArrow},
	{"avro", []string{".avro"}, []string{avroMagic}, openAvro},
	{"xlsx", []string{".xlsx", ".xlsm"}, []string{"PK\x03\x04"}, openWorkbook},
	{"jsonl", []string{".jsonl", ".ndjson", ".json"}, nil, openJSON},
	{"tsv", []string{".tsv", ".tab"}, nil, openTSV},
	{"csv", []string{".csv", ".psv"}, nil, openCSV},
}

// Formats lists the names that Settings.Format takes.
func Formats() []string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = f.name
	}
	return names
}

// Settings overrule what would be detected. The zero value detects everything.
type Settings struct {
	Format, Encoding, Sheet string
	Separator               byte
	TempDir                 string // for a file that must be unpacked to be read
}

// Way spells the flag and the study key that set an option to value.
func Way(key, value string) string {
	return fmt.Sprintf("--%s %s (in a study, log.%s: %s)", strings.ReplaceAll(key, "_", "-"), value, key, value)
}

// A Table is one open file.
type Table interface {
	// Fields names the columns. A text table may allow either it or Split.
	Fields() ([]string, error)
	// Rows counts the rows, or estimates them.
	Rows() int64
	// Split hands over, in order, jobs that between them read every row.
	Split(r *Request, add func(Job) error) error
}

// A Job fills c and calls emit, as many times as it takes. Jobs may run at
// the same time, each with a chunk of its own.
type Job func(c *Chunk, emit func() error) error

// A Request names the columns to read, across all the files of one scan.
type Request struct {
	Names []string
	// Needed says of each name whether a payload that is cut off before it makes a bad row.
	Needed []bool
	// Whole says that Names is meant to be every column, so that any other
	// deserves a remark.
	Whole bool
	// Probe says that a file may well have none of the columns.
	Probe bool

	blocks sync.Pool
}

// A Form is how a vector holds its values.
type Form uint8

// The forms. Those from Int on are held in Vector.Ints.
const (
	Absent  Form = iota // every value is null
	Bytes               // text, in Data between Starts and Ends
	Float               // in Floats
	Float32             // in Floats, but with the digits of a float32
	Int
	Uint
	Bool
	Instant // Unix microseconds
	Wall    // a wall-clock reading, in microseconds
	Date    // a Wall at midnight
)

// A Mark says what the file itself tells about one value.
type Mark uint8

// The marks.
const (
	Given  Mark = iota // a value, whose type the file states
	Null               // no value
	Bare               // text without quotes, which may be a word for null
	Digits             // a number, spelled with a decimal point whatever the locale
	Truth              // true or false
	Binary             // bytes, which need not be text
	Nested             // a list or a map, as JSON
)

// A Vector is one column of a chunk, as the file holds it.
type Vector struct {
	Form         Form
	Ints         []int64
	Nanos        []int16 // what a time has past its microsecond; may be empty
	Floats       []float64
	Data         []byte
	Starts, Ends []uint32
	Marks        []Mark // empty if every value is Given

	// With a Dict, row i is Dict's value Codes[i], or null if that is -1.
	// A Dict never changes, so work done on it can be kept.
	Dict  *Vector
	Codes []int32
}

// Len counts the values of a vector that is not Absent.
func (v *Vector) Len() int {
	switch {
	case v.Dict != nil:
		return len(v.Codes)
	case v.Form == Bytes:
		return len(v.Starts)
	case v.Form < Int:
		return len(v.Floats)
	}
	return len(v.Ints)
}

// Mark returns the mark of value i.
func (v *Vector) Mark(i int) Mark {
	if len(v.Marks) == 0 {
		return Given
	}
	return v.Marks[i]
}

// Bytes returns value i of a Bytes vector.
func (v *Vector) Bytes(i int) []byte { return v.Data[v.Starts[i]:v.Ends[i]] }

func (v *Vector) reset(form Form) {
	*v = Vector{Form: form, Ints: v.Ints[:0], Nanos: v.Nanos[:0], Floats: v.Floats[:0], Data: v.Data[:0], Starts: v.Starts[:0], Ends: v.Ends[:0], Marks: v.Marks[:0], Codes: v.Codes[:0]}
}

// addSpan adds a value that is already in Data.
func (v *Vector) addSpan(start, end int, mark Mark) {
	v.Starts, v.Ends, v.Marks = append(v.Starts, uint32(start)), append(v.Ends, uint32(end)), append(v.Marks, mark)
}

// set gives a row that has been reserved a value that is already in Data.
func (v *Vector) set(row, start, end int, mark Mark) {
	v.Starts[row], v.Ends[row], v.Marks[row] = uint32(start), uint32(end), mark
}

func (v *Vector) addBytes(b []byte, mark Mark) {
	v.Data = append(v.Data, b...)
	v.addSpan(len(v.Data)-len(b), len(v.Data), mark)
}

// slice returns a view of the values from one position up to another.
func (v *Vector) slice(from, to int) Vector {
	return Vector{Form: v.Form, Data: v.Data, Dict: v.Dict, Ints: part(v.Ints, from, to), Nanos: part(v.Nanos, from, to), Floats: part(v.Floats, from, to),
		Starts: part(v.Starts, from, to), Ends: part(v.Ends, from, to), Marks: part(v.Marks, from, to), Codes: part(v.Codes, from, to)}
}

func part[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to]
}

// A Chunk is some rows of one file.
type Chunk struct {
	Len     int
	Columns []Vector // one for each name of the request
	Places  Places
	Broken  []Broken // in order
	Remarks []Cases

	own   []Vector      // buffers that outlive a job; Columns are views of them
	pages []*pageCursor // likewise
	text  []byte        // likewise
}

// Places says where the rows of a chunk are in their file.
type Places struct {
	Prefix  string // "events.csv line"
	First   int64
	Numbers []int64 // empty if the rows count up from First
}

// At spells the place of row i.
func (p *Places) At(i int) string {
	if len(p.Numbers) > 0 {
		return fmt.Sprint(p.Prefix, " ", p.Numbers[i])
	}
	return fmt.Sprint(p.Prefix, " ", p.First+int64(i))
}

// Broken is a row that could not be cut into cells. It has a position in the
// chunk, where its values mean nothing.
type Broken struct {
	Index        int
	Text, Reason string
}

// begin empties the chunk and returns a text buffer for each of its columns.
func (c *Chunk) begin(prefix string, first int64, columns int) []Vector {
	c.Len, c.Broken, c.Remarks = 0, c.Broken[:0], c.Remarks[:0]
	c.Places = Places{Prefix: prefix, First: first, Numbers: c.Places.Numbers[:0]}
	if len(c.own) != columns {
		c.own, c.Columns = make([]Vector, columns), make([]Vector, columns)
	}
	clear(c.Columns)
	for i := range c.own {
		c.own[i].reset(Bytes)
	}
	return c.own
}

// endRow closes a row of text, giving a null to each column that it lacked.
func (c *Chunk) endRow(number int64) {
	c.Len++
	c.Places.Numbers = append(c.Places.Numbers, number)
	for i := range c.own {
		if v := &c.own[i]; len(v.Starts) < c.Len {
			v.addSpan(0, 0, Null)
		}
	}
}

// reserve makes room for up to so many rows of text, all null until they are set.
func (c *Chunk) reserve(rows int) {
	for i := range c.own {
		v := &c.own[i]
		v.Starts, v.Ends, v.Marks = Resize(v.Starts, rows), Resize(v.Ends, rows), Resize(v.Marks, rows)
		clear(v.Starts)
		clear(v.Ends)
		v.Marks[0] = Null
		for done := 1; done < rows; done *= 2 {
			copy(v.Marks[done:], v.Marks[:done])
		}
	}
}

// endReserved closes a row that has been reserved.
func (c *Chunk) endReserved(number int64) {
	c.Len++
	c.Places.Numbers = append(c.Places.Numbers, number)
}

// show publishes the text columns, whose spans lie in data.
func (c *Chunk) show(data []byte) {
	for i := range c.own {
		c.Columns[i] = c.own[i].slice(0, c.Len)
		c.Columns[i].Data = data
	}
}

func (c *Chunk) breakRow(row []byte, reason string) {
	c.Broken = append(c.Broken, Broken{Index: c.Len, Text: string(bytes.TrimSpace(row)), Reason: reason})
}

// Position finds a name among fields: as it is, or else in any letter case if
// only one field matches so. It returns -1 for none.
func Position(fields []string, name string) int {
	if i := slices.Index(fields, name); i >= 0 {
		return i
	}
	same := func(field string) bool { return strings.EqualFold(strings.TrimSpace(field), strings.TrimSpace(name)) }
	i := slices.IndexFunc(fields, same)
	if i < 0 || slices.ContainsFunc(fields[i+1:], same) {
		return -1
	}
	return i
}

// positions is Position for each name, in linear time where names match
// exactly. No field is given to two names.
func positions(fields, names []string) []int {
	exact := make(map[string]int, len(fields))
	for i, field := range fields {
		exact[field] = i
	}
	at := make([]int, len(names))
	for n, name := range names {
		i, ok := exact[name]
		if !ok {
			if i = Position(fields, name); i >= 0 && slices.Contains(names, fields[i]) {
				i = -1
			}
		}
		at[n] = i
	}
	return at
}

// distinct names the unnamed columns by position and numbers repeated names.
func distinct(names []string) []string {
	seen := make(map[string]int, len(names))
	for i, name := range names {
		if name == "" {
			name = fmt.Sprint("column_", i+1)
		}
		names[i] = name
		for seen[names[i]] > 0 {
			seen[name]++
			names[i] = fmt.Sprint(name, "_", seen[name])
		}
		seen[names[i]]++
	}
	return names
}

var errTooWide = fmt.Errorf("it has more than %d columns, which is the limit", MaxColumns)

// A damagedError says that a file does not hold what its format promises. It
// does not unwrap, lest an io.EOF inside it pass for the end of the log.
type damagedError struct{ cause error }

func (e damagedError) Error() string {
	return fmt.Sprintf("it is cut off or damaged (%v); copy or export it again", e.cause)
}

func damaged(cause error) error {
	if cause == nil || errors.As(cause, new(damagedError)) || errors.Is(cause, errBomb) {
		return cause
	}
	return damagedError{cause}
}

// guard runs a decoder of binary data, which may trust its input too far.
func guard(decode func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = damaged(fmt.Errorf("%v", r))
		}
	}()
	return decode()
}
