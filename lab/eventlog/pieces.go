package eventlog

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/pieces"
	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// Pieces is for latelab's own workers on a cluster, and of no use to other programs.
// It lets each read some rows of a log just as a scan of the whole would.
var Pieces cutter

type cutter struct{}

// A piece is what a log that is only some rows of another knows of them.
type piece struct {
	file    int
	before  int64 // rows
	remarks []source.Cases
}

// learned is all that a log has found out from its first rows.
type learned struct {
	Name          string
	Names, Inside []string
	Surveys       map[string]savedSurvey
	Files         []source.Whole
}

// Plan says how to read some columns of a log in pieces. If ofFiles is false, the
// log is the first rows of a table, and its pieces are the table's.
func (cutter) Plan(ctx context.Context, l *Log, want []Column, ofFiles bool) (plan pieces.Plan, err error) {
	known := learned{Name: l.name, Surveys: map[string]savedSurvey{}, Files: []source.Whole{{Name: l.name}}}
	if ofFiles {
		if known.Files, err = l.wholes(ctx); err != nil {
			return plan, fmt.Errorf("%w: %w", pieces.ErrFormat, err)
		}
		local := !slices.ContainsFunc(known.Files, func(file source.Whole) bool { return file.Path == "" })
		for k, file := range known.Files {
			if known.Files[k].Groups = nil; local {
				plan.Groups = append(plan.Groups, file.Groups)
			}
			plan.Format, plan.Files, plan.Rows = file.Format, append(plan.Files, file.Name), plan.Rows+file.Rows
		}
	}
	p, err := l.plan(ctx, want)
	if err != nil {
		return plan, err
	}
	l.set.Remarks = p.remarks // with which a scan starts
	known.Names, known.Inside, plan.Columns = l.names, l.inside.names, p.lens.Request.Names
	for name, s := range l.surveys {
		known.Surveys[name] = s.save()
	}
	var encoded bytes.Buffer
	err = gob.NewEncoder(&encoded).Encode(known)
	plan.Learned = encoded.Bytes()
	return plan, err
}

// wholes describes the log's files, but for empty ones.
func (l *Log) wholes(ctx context.Context) (wholes []source.Whole, err error) {
	const atOnce = 16 // as each may be a trip to S3
	files := l.set.Files
	l.empties = map[int][]source.Cases{}
	all, errs := make([]source.Whole, len(files)), make([]error, len(files))
	err = parallel.New(atOnce).Each(ctx, len(files), func(k int) error {
		all[k], errs[k] = files[k].Whole(ctx, l.settings)
		return nil
	})
	for k := 0; err == nil && k < len(files); k++ {
		switch {
		case errors.Is(errs[k], source.ErrEmpty):
			l.empties[len(wholes)] = append(l.empties[len(wholes)], emptyFile(files[k]))
		case errs[k] != nil:
			err = errs[k]
		case wholes != nil && wholes[0].Format != all[k].Format:
			err = fmt.Errorf("%s and %s are of different formats", wholes[0].Name, all[k].Name)
		default:
			wholes = append(wholes, all[k])
		}
	}
	return wholes, err
}

// Opener returns what opens the pieces of a plan.
func (cutter) Opener(plan pieces.Plan, o Options) (func(context.Context, pieces.Piece) (*Log, error), error) {
	var known learned
	settings, stated, err := o.parse()
	return func(ctx context.Context, p pieces.Piece) (*Log, error) {
		set, err := openPiece(ctx, known.Files[p.File], p)
		if err != nil {
			return nil, err
		}
		l := &Log{
			name: known.Name, set: set, options: o, settings: settings, stated: stated, piece: &piece{file: p.File, before: p.Before}, rows: p.Rows,
			names: known.Names, surveys: map[string]*survey{}, inside: inside{looked: true, names: known.Inside, searched: map[string]bool{}}, searched: true,
		}
		for name, saved := range known.Surveys {
			l.surveys[name] = saved.restore()
		}
		return l, nil
	}, errors.Join(err, gob.NewDecoder(bytes.NewReader(plan.Learned)).Decode(&known))
}

func openPiece(ctx context.Context, whole source.Whole, p pieces.Piece) (set *source.Set, err error) {
	if p.Rows > 0 {
		return whole.RowGroups(p.InFile, p.Rows)
	}
	if p.Records == nil {
		var text io.Reader = bytes.NewReader(p.Text)
		if whole.Header != nil && p.InFile > 0 {
			text, p.InFile = io.MultiReader(bytes.NewReader(whole.Header), text), p.InFile-1
		}
		set, err = source.Find(ctx, []string{"-"}, text, "")
	} else {
		records := slices.Clone(p.Records)
		for i := range records {
			records[i] = whole.Retype(records[i])
		}
		set = &source.Set{Files: make([]*source.File, 1)}
		set.Files[0], err = source.Memory(whole.Name, records)
	}
	if err == nil {
		set.Files[0].PieceOf(whole, p.InFile)
	}
	return set, err
}

// A pieceTally is a [Tally] that is not yet put in words.
type pieceTally struct {
	File    int
	Rows    int64
	Bad     []BadRow
	Remarks []source.Cases
}

// Tally returns the tally of a piece's last scan in the form that Join takes.
func (cutter) Tally(l *Log, t Tally) ([]byte, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(pieceTally{l.piece.file, t.Rows, t.Bad, l.piece.remarks})
	return encoded.Bytes(), err
}

// Join returns the tally of a log from those of its pieces, in their order.
func (cutter) Join(l *Log, tallies [][]byte) (all Tally, err error) {
	remarks, passed := slices.Clone(l.set.Remarks), 0
	passEmpties := func(upTo int) {
		for ; passed <= upTo; passed++ {
			for _, remark := range l.empties[passed] {
				remarks = withRemark(remarks, remark)
			}
		}
	}
	for _, encoded := range tallies {
		var t pieceTally
		if err := gob.NewDecoder(bytes.NewReader(encoded)).Decode(&t); err != nil {
			return all, err
		}
		all.Rows, all.Bad = all.Rows+t.Rows, append(all.Bad, t.Bad...)
		passEmpties(t.File)
		for _, remark := range t.Remarks {
			remarks = withRemark(remarks, remark)
		}
		if err := l.checkBad(all.Bad); err != nil {
			return all, err
		}
	}
	passEmpties(len(l.set.Files))
	all.word(remarks)
	return all, nil
}

type savedSurvey struct {
	View   *source.View
	Inside bool
	Kind   Kind
	Origin source.Origin
	Counts []int
	Sizes  []float64
}

func (s *survey) counts() []*int {
	return []*int{
		&s.values, &s.numbers, &s.times, &s.bools, &s.zoned, &s.ids, &s.pointZero, &s.codes, &s.quoted,
		&s.points, &s.commas, &s.eitherMark, &s.dayFirst, &s.monthFirst, &s.eitherOrder,
	}
}

func (s *survey) save() savedSurvey {
	saved := savedSurvey{View: s.view, Inside: s.inside, Kind: s.kind, Origin: s.origin, Sizes: s.sizes}
	for _, count := range s.counts() {
		saved.Counts = append(saved.Counts, *count)
	}
	return saved
}

func (saved savedSurvey) restore() *survey {
	s := &survey{view: saved.View, inside: saved.Inside, kind: saved.Kind, origin: saved.Origin, sizes: saved.Sizes, readThrough: true}
	for i, count := range s.counts() {
		*count = saved.Counts[i]
	}
	return s
}
