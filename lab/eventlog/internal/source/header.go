package source

import (
	"errors"
	"slices"
	"strings"

	"github.com/latelab/latelab/lab/eventlog/internal/cell"
)

// A header is the names of a sheet or a text file, and where its rows start.
type header struct {
	names   []string
	written []string // the names as the file has them; nil if it has none
	skip    int      // rows before the first of data
	titles  int      // those of them, above the names, that are not empty
}

// findHeader looks in the first rows for the names: the fullest row of words
// above the first row of data. Any titles or notes above it are narrower.
func findHeader(rows [][]string) (header, error) {
	shapes := make([]shape, len(rows))
	for i, row := range rows {
		shapes[i] = shapeOf(row)
	}
	usual := usualWidth(shapes)
	if usual == 0 {
		return header{}, ErrEmpty
	}
	at, first := -1, -1
	for i, s := range shapes {
		if s.filled == 0 || 2*s.filled <= usual || s.comment && s.filled != usual {
			continue
		}
		if first < 0 {
			first = i
		}
		if s.times > 0 && s.width >= usual && !s.label || s.numbers > 0 && s.width >= usual && at >= 0 {
			break
		}
		if s.times == 0 && 2*s.numbers < s.filled && (at < 0 || s.filled > shapes[at].filled && shapes[at].width < usual) {
			at = i
		}
	}
	var h header
	if at >= 0 {
		h = header{written: rows[at][:shapes[at].width], names: slices.Clone(rows[at][:shapes[at].width]), skip: at + 1}
		h.names[0] = strings.TrimPrefix(h.names[0], "# ") // as NumPy writes it
	} else {
		at = max(first, 0)
		h = header{names: make([]string, len(rows[at])), skip: at}
	}
	for _, s := range shapes[:at] {
		h.titles += min(s.filled, 1)
	}
	if len(h.names) > MaxColumns {
		return header{}, errTooWide
	}
	h.names = distinct(h.names)
	return h, nil
}

// A shape is what a row looks like from afar.
type shape struct {
	width          int // up to the last cell that is not empty
	filled         int
	numbers, times int
	comment        bool // it starts with #
	label          bool // it starts like "Exported:"
}

func shapeOf(row []string) shape {
	var s shape
	for i, value := range row {
		if value == "" {
			continue
		}
		if s.width, s.filled = i+1, s.filled+1; s.filled == 1 {
			s.comment, s.label = value[0] == '#', strings.HasSuffix(value, ":")
		}
		if !strings.ContainsAny(value, "0123456789") {
			continue
		}
		if _, err := cell.Number([]byte(value), 0); !errors.Is(err, cell.ErrNumber) {
			s.numbers++
		} else if _, err := cell.Time([]byte(value), cell.AnyOrder); !errors.Is(err, cell.ErrTime) {
			s.times++
		}
	}
	return s
}

// usualWidth is the commonest count of filled cells, the larger in a tie.
// Rows of one cell count only if there are no others, as titles are such.
func usualWidth(shapes []shape) int {
	counts := map[int]int{}
	usual := 0
	for _, s := range shapes {
		n := s.filled
		if counts[n]++; usual < 2 && n > usual || n > 1 && (counts[n] > counts[usual] || counts[n] == counts[usual] && n > usual) {
			usual = n
		}
	}
	return usual
}

func (h header) remarks(place string) []Cases {
	var remarks []Cases
	if h.titles > 0 {
		remarks = append(remarks, Noted("row", place, "text above the header was skipped"))
		remarks[0].Count = int64(h.titles)
	}
	if h.written == nil {
		remarks = append(remarks, Noted("", place, "there is no header, so the columns are called column_1 to column_%d", len(h.names)))
	}
	return remarks
}

func repeatedHeader(place string) Cases {
	return Noted("row", place, "a repeat of the header was skipped")
}
