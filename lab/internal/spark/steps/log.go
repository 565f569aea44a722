package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/latelab/latelab/internal/pieces"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

const (
	partBytes     = 512 << 20 // the memory that the work on one part should take
	pieceRows     = 2 << 20   // row groups are read together up to this many
	samplePerPart = 256       // of keys and times, to cut by
)

// A logBrief tells a worker how to read its pieces of a log.
type logBrief struct {
	Layout layout
	Source dataset.Brief
	Feed   feed.Brief
	Plan   pieces.Plan
	// Stretches are those that the cluster reads, by their ids.
	Stretches map[int64]*stretch
	// Firsts holds the first row of each part but the first, if the log is read more than once.
	Firsts []int64
	Stride uint64 // of samples
}

// A stretch is one of a cluster's, with its place in the log.
type stretch struct {
	Number int64        // in the log's order
	Next   pieces.Piece // where its next piece starts
	End    int64        // the rows of the log up to its end
}

// A pass reads a log in parts.
type pass struct {
	driver *Driver
	in     *dataset.Intake
	brief  logBrief
	sets   []cluster.Set // the log, and the notes of earlier passes on its rows
}

// open counts a log's rows, and deals it out to parts.
func (d *Driver) open(ctx context.Context, in *dataset.Intake) (*pass, error) {
	p := &pass{driver: d, in: in}
	b := &p.brief
	var err error
	if b.Feed, err = in.Feed.Brief(ctx); err != nil {
		return nil, err
	}
	b.Plan, err = eventlog.Pieces.Plan(ctx, in.Feed.Log, in.Feed.Stored(), !in.Framed)
	if errors.Is(err, pieces.ErrFormat) {
		return nil, in.Options.Study.Errorf(in.Source.Key+".path", "%w. Save it as Parquet, or load it with Spark and pass the DataFrame from Python", err)
	} else if err != nil {
		return nil, err
	}
	b.Source = in.Source.Brief()
	if b.Plan.Groups != nil {
		return p, p.dealGroups(ctx)
	}
	return p, p.dealStretches(ctx)
}

// size cuts a log of so many rows into a whole number of parts for each core.
func (p *pass) size(ctx context.Context, rows int64) error {
	cores, err := p.driver.cluster.Cores(ctx)
	if err != nil {
		return err
	}
	parts := cmp.Or(p.in.Options.Shards, cores*max(1, int(math.Ceil(float64(rows)*p.in.BytesPerEvent()/partBytes/float64(cores)))))
	p.brief.Layout.Parts, p.brief.Stride = parts, uint64(rows/int64(samplePerPart*parts)+1)
	return nil
}

// deal is shown the rows of a log in their order, some at a time, and returns the part that they are for.
func (b *logBrief) deal(first, end, rows int64) int {
	due := int64(float64(rows) * float64(len(b.Firsts)+1) / float64(b.Layout.Parts))
	if first > 0 && first < end && (first+end)/2 >= due && len(b.Firsts)+1 < b.Layout.Parts {
		b.Firsts = append(b.Firsts, first)
	}
	return len(b.Firsts)
}

// dealGroups tells each part which row groups of Parquet to read for itself. That takes a
// fraction of the time in which the cluster would read them, and hand them over.
func (p *pass) dealGroups(ctx context.Context) error {
	b := &p.brief
	if err := p.size(ctx, b.Plan.Rows); err != nil {
		return err
	}
	dealt, before := make([][]pieces.Piece, b.Layout.Parts), int64(0)
	for file, groups := range b.Plan.Groups {
		inFile := int64(0)
		for _, rows := range slices.DeleteFunc(groups, func(rows int64) bool { return rows == 0 }) {
			own := &dealt[b.deal(before, before+rows, b.Plan.Rows)]
			if last := len(*own) - 1; last >= 0 && (*own)[last].File == file && (*own)[last].Rows+rows <= pieceRows {
				(*own)[last].Rows += rows
			} else {
				*own = append(*own, pieces.Piece{File: file, Before: before, InFile: inFile, Rows: rows})
			}
			before, inFile = before+rows, inFile+rows
		}
	}
	b.Plan.Groups = nil
	set, err := post(ctx, p.driver, dealt)
	p.sets = []cluster.Set{set}
	return err
}

// dealStretches has the cluster read the log. If that takes several passes, each part then holds some of its rows.
func (p *pass) dealStretches(ctx context.Context) error {
	b := &p.brief
	p.driver.progress("counting rows", 0, 0)
	set, found, err := p.driver.cluster.Open(ctx, p.in.Source.Key, b.Plan)
	if err != nil {
		return err
	}
	var rows int64
	if b.Stretches, rows, err = placeStretches(b.Plan, found); err != nil {
		return err
	}
	if err := p.size(ctx, rows); err != nil {
		return err
	}
	if b.Feed.Offsets || b.Feed.IDs || p.in.Source.Changes != nil {
		for _, s := range found {
			b.deal(b.Stretches[s.ID].Next.Before, b.Stretches[s.ID].End, rows)
		}
		set, err = holdStep.Shuffled(ctx, p.driver.cluster, b.Layout.Parts, *b, set)
	}
	p.sets = []cluster.Set{set}
	return err
}

// placeStretches sorts stretches into the order of their files, and returns them by their ids with the number of all rows.
func placeStretches(plan pieces.Plan, found []cluster.Stretch) (placed map[int64]*stretch, rows int64, err error) {
	files := map[string]int{}
	for k, name := range plan.Files {
		files[sharedPath(name)] = k
	}
	fileOf := map[string]int{}
	for _, s := range found {
		name, err := url.PathUnescape(s.File)
		k, ok := files[sharedPath(name)]
		if plan.Files != nil && (!ok || err != nil) {
			return nil, 0, fmt.Errorf("the cluster has read %s, which is no file of the log", s.File)
		}
		fileOf[s.File] = k
	}
	slices.SortFunc(found, func(a, b cluster.Stretch) int {
		return cmp.Or(cmp.Compare(fileOf[a.File], fileOf[b.File]), cmp.Compare(a.File, b.File), cmp.Compare(a.Start, b.Start), cmp.Compare(a.Part, b.Part))
	})
	placed = map[int64]*stretch{}
	var inFile int64
	for k, s := range found {
		opensFile := k == 0 || fileOf[s.File] != fileOf[found[k-1].File]
		if opensFile {
			inFile = 0
		}
		if opensFile && plan.Format == "csv" {
			s.Blank++ // its header
		}
		next := pieces.Piece{File: fileOf[s.File], Before: rows, InFile: inFile}
		rows, inFile = rows+s.Rows-s.Blank, inFile+s.Rows
		placed[s.ID] = &stretch{int64(k), next, rows}
	}
	if plan.Format == "parquet" && rows != plan.Rows {
		return nil, 0, fmt.Errorf("the cluster finds %s in the log, whose files have %s: check that its executors see the same files", text.Plural(rows, "row"), text.Count(plan.Rows))
	}
	return placed, rows, nil
}

// sharedPath returns what a path has in common with a cluster's URL for it.
func sharedPath(path string) string { return strings.TrimLeft(text.WithoutScheme(path), "/") }
