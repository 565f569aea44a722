package world

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/latelab/latelab/delays"
	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/internal/part"
	"github.com/latelab/latelab/internal/redraw"
	"github.com/latelab/latelab/lab/internal/cluster"
	"github.com/latelab/latelab/lab/internal/dataset"
	"github.com/latelab/latelab/lab/internal/spill"
)

// Duties lists the steps that workers do for this package.
func Duties() []cluster.Duty {
	return []cluster.Duty{piecesStep, joinStep, placeStep, arrivalsStep, sortStep, followStep, lagsStep, scoredStep}
}

// workerMemory is what a maker on a worker takes to be its memory, of which a sort has a share.
const workerMemory = 1 << 30

// A Brief tells a worker what it takes to draw a source's delays, and to follow its watermarks.
type Brief struct {
	Source  dataset.Brief
	Whole   part.Whole
	Offsets []uint32 // as in [placed]
	Cutoffs []int64
	Worlds  []ID
}

// Brief describes a source that is spread, and returns the sets that a step must be given to load its shards.
func (m *Maker) Brief(source *dataset.Source, worlds ...ID) (Brief, []cluster.Set) {
	sets := []cluster.Set{source.Spread.Set}
	units, numbered := m.placed[source]
	if numbered {
		sets = append(sets, units.set)
	}
	return Brief{source.Brief(), m.wholes[source.Place], units.offsets, m.cutoffs, worlds}, sets
}

// Open returns the source for a task, and a maker that can load the task's shards of it.
func (b Brief) Open(t *cluster.Task) (*Maker, dataset.Local, error) {
	source, err := b.Source.Open(t)
	if err != nil {
		return nil, source, err
	}
	sources := source.Study.EventSources()
	m := &Maker{
		Options: Options{Pool: parallel.New(1), Memory: workerMemory}, study: source.Study, sources: sources, cutoffs: b.Cutoffs,
		data: &dataset.Data{Delays: make([][]delays.Model, len(sources))}, wholes: make([]part.Whole, len(sources)), units: map[*dataset.Shard]*unitList{},
	}
	m.data.Delays[source.Place], m.wholes[source.Place] = source.Models, b.Whole
	for k, shard := range source.Shards {
		if b.Offsets == nil {
			break
		}
		list := &unitList{}
		for _, letter := range t.In.Letters(dataset.Topic("places", k)) {
			err = cmp.Or(err, spill.EachRecord(letter.Reader(), func(place, value []byte) error {
				p := readPiece(value)
				return list.add(p.local, b.Offsets[letter.From]+binary.LittleEndian.Uint32(place), p.marks)
			}))
		}
		m.units[shard] = list
	}
	return m, source, err
}

// A mailer sends each record to the part that its key belongs to. A task's end closes it.
type mailer struct {
	draft  func(part int) *cluster.Draft
	partOf func(key []byte) int
	drafts map[int]*cluster.Draft
	record []byte
}

func newMailer(t *cluster.Task, topic string, order int64, partOf func(key []byte) int) *mailer {
	return &mailer{draft: func(part int) *cluster.Draft { return t.Out.Draft(part, topic, order) }, partOf: partOf, drafts: map[int]*cluster.Draft{}}
}

// Add implements [records].
func (m *mailer) Add(key, value []byte) error { return m.send(m.partOf(key), key, value) }

func (m *mailer) send(part int, key, value []byte) error {
	if m.drafts[part] == nil {
		m.drafts[part] = m.draft(part)
	}
	m.record = spill.AppendRecord(m.record[:0], key, value)
	_, err := m.drafts[part].Write(m.record)
	return err
}

func (m *mailer) close() (err error) {
	for _, d := range m.drafts {
		err = cmp.Or(err, d.Close())
	}
	return err
}

// byMoment gives the part of a key that starts with a time. Later times have no earlier part.
func byMoment(source dataset.Local) func(key []byte) int {
	return func(key []byte) int {
		part, _ := slices.BinarySearch(source.Spread.Moments, spill.Int(key))
		return part
	}
}

// eachRecord shows each the records of a topic's letters, in the order of those.
func eachRecord(t *cluster.Task, topic string, each func(key, value []byte) error) error {
	for _, letter := range t.In.Letters(topic) {
		if err := spill.EachRecord(letter.Reader(), each); err != nil {
			return err
		}
	}
	return nil
}

// sorting calls use with a sorter of a topic's records.
func (m *Maker) sorting(t *cluster.Task, topic string, use func(*spill.Sorter) error) error {
	sorter := m.newSorter()
	defer sorter.Close()
	if err := eachRecord(t, topic, sorter.Add); err != nil {
		return err
	}
	return use(sorter)
}

// onWorker makes a step of work that needs a maker.
func onWorker(name string, do func(context.Context, *cluster.Task, *Maker, dataset.Local, []ID) error) cluster.Step[Brief] {
	return cluster.Step[Brief]{Name: name, Do: func(ctx context.Context, t *cluster.Task, b Brief) error {
		m, source, err := b.Open(t)
		if err != nil {
			return err
		}
		return do(ctx, t, m, source, b.Worlds)
	}}
}

var lagsStep = onWorker("sample lags", func(ctx context.Context, t *cluster.Task, m *Maker, source dataset.Local, worlds []ID) error {
	shards := source.Indexes[0].Shards
	if t.Part >= len(shards) {
		return nil
	}
	sample, err := m.drawLags(ctx, source.Source, worlds[0].Delays, shards[t.Part:][:1])
	return cmp.Or(err, cluster.Send(t.Out, cluster.Driver, "lags", 0, sample))
})

func (m *Maker) lagsOnCluster(ctx context.Context, source *dataset.Source, k int) (sample []redraw.Lag, err error) {
	brief, sets := m.Brief(source, ID{Delays: k})
	replies, err := lagsStep.Ask(ctx, source.Spread, m.TempDir, brief, sets...)
	if err != nil {
		return nil, err
	}
	defer replies.Close()
	err = cluster.Each(replies, "lags", func(_ cluster.Letter, some []redraw.Lag) error {
		sample = append(sample, some...)
		return nil
	})
	return sample, err
}
