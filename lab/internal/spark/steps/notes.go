package steps

import (
	"cmp"
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/latelab/latelab/lab/internal/rows/feed"
	"github.com/latelab/latelab/lab/internal/rows/spill"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
	"github.com/latelab/latelab/lab/internal/study/dataset"
)

// With offsets, ids or changes, what a row means depends on other rows. Each takes a pass of its own,
// which lists a record for each row. A shuffle brings the records that belong together to one part.
// That sends a note on each row to the part that reads the row, for all later passes.

// The topics of notes.
const (
	arrivalNotes = "arrivals by row"
	repeatNotes  = "repeats by row"
	versionNotes = "versions by row"
)

func (b *logBrief) notes(t *cluster.Task, topic string) *mailer {
	return newMailer(t, topic, 0, byNumber(b.Firsts))
}

// addNotes takes the notes of a set that was kept to their rows.
func (p *pass) addNotes(ctx context.Context, kept cluster.Set) error {
	notes, err := p.driver.cluster.Shuffle(ctx, kept, p.brief.Layout.Parts)
	p.sets = append(p.sets, notes)
	return err
}

// takeNotes groups what one step lists, and has another make notes of the groups.
func takeNotes[T any](ctx context.Context, p *pass, list, note cluster.Step[logBrief]) ([]T, error) {
	listed, err := list.Shuffled(ctx, p.driver.cluster, p.brief.Layout.Parts, p.brief, p.sets...)
	if err != nil {
		return nil, err
	}
	notes, replies, err := keep[T](ctx, p.driver, note, p.brief, listed)
	if err != nil {
		return nil, err
	}
	return replies, p.addNotes(ctx, notes)
}

var (
	listIDsStep = onPieces("list ids", func(ctx context.Context, t *cluster.Task, b *logBrief, p piece) (int64, error) {
		byID := newMailer(t, "by id", p.before, b.Layout.byHash(feed.IDOfCopy))
		account, err := p.feed.ListCopies(ctx, byID)
		return account.Rows, cmp.Or(err, byID.close())
	})
	repeatsStep = cluster.Step[logBrief]{Name: "find repeats", Do: func(ctx context.Context, t *cluster.Task, b logBrief) error {
		differing, err := feed.NoteRepeats(sorted(ctx, t, "by id"), b.notes(t, repeatNotes))
		return cmp.Or(err, reply(t, 0, differing))
	}}

	listVersionsStep = onPieces("list versions", func(ctx context.Context, t *cluster.Task, b *logBrief, p piece) (int64, error) {
		byID := newMailer(t, "by id", p.before, b.Layout.byHash(dataset.EventOfVersion))
		account, err := p.ListVersions(ctx, byID)
		return account.Rows, cmp.Or(err, byID.close())
	})
	linkStep = cluster.Step[logBrief]{Name: "link versions", Do: func(ctx context.Context, t *cluster.Task, b logBrief) error {
		source, err := openSource(t, b.Source)
		if err != nil {
			return err
		}
		omitted, err := source.LinkVersions(sorted(ctx, t, "by id"), b.notes(t, versionNotes))
		return cmp.Or(err, reply(t, 0, omitted))
	}}
)

// Offsets are sorted as a whole, so that a long partition of the topic is shared among many parts.
// Its broker's clock is relayed from each to the next.

type listedOffsets struct {
	Stamps feed.Stamps
	Sample []string // of keys
}

// A sampler passes records on, and keeps the keys of about one in so many.
type sampler struct {
	spill.Sink
	stride uint64
	keys   []string
}

func (s *sampler) Add(key, value []byte) error {
	if xxhash.Sum64(key)%s.stride == 0 {
		s.keys = append(s.keys, string(key))
	}
	return s.Sink.Add(key, value)
}

var (
	listOffsetsStep = onPieces("list offsets", func(ctx context.Context, t *cluster.Task, b *logBrief, p piece) (int64, error) {
		kept := newMailer(t, "offsets", p.before, toItself(t))
		s := &sampler{Sink: kept, stride: b.Stride}
		stamps, rows, err := p.feed.ListOffsets(ctx, s)
		if err = cmp.Or(err, kept.close()); err != nil || rows == 0 {
			return 0, err
		}
		return rows, reply(t, p.before, listedOffsets{stamps, s.keys})
	})
	routeOffsetsStep = cluster.Step[[]string]{Name: "route offsets", Do: func(_ context.Context, t *cluster.Task, cuts []string) error {
		for _, listed := range t.In.Messages("offsets") {
			onward := newMailer(t, "offsets", listed.Order, func(key []byte) int {
				part, _ := slices.BinarySearch(cuts, string(key))
				return part
			})
			if err := cmp.Or(records(listed)(onward.Add), onward.close()); err != nil {
				return err
			}
		}
		return nil
	}}
	sortOffsetsStep = cluster.Step[feed.Leg]{Name: "sort offsets", Do: func(ctx context.Context, t *cluster.Task, leg feed.Leg) error {
		followed, err := leg.Follow(keeping(t, "sorted", sorted(ctx, t, "offsets")), nil)
		return cmp.Or(err, reply(t, 0, followed))
	}}
	// followOffsetsStep is posted the legs of one part, or of some that follow each other.
	followOffsetsStep = cluster.Step[logBrief]{Name: "follow offsets", Do: func(_ context.Context, t *cluster.Task, b logBrief) error {
		legs, err := posted[[]feed.Leg](t)
		notes := b.notes(t, arrivalNotes)
		var followed feed.Followed
		for k := 0; err == nil && k < len(legs); k++ {
			part := int64(t.Part + k)
			if k > 0 {
				legs[k].Start = followed.End
			}
			own := slices.DeleteFunc(t.In.Messages("sorted"), func(m cluster.Message) bool { return m.Order != part })
			followed, err = legs[k].Follow(records(own...), notes)
			followed.Head = nil
			err = cmp.Or(err, reply(t, part, followed))
		}
		return err
	}}
)

// sortOffsets returns the sorted records of all rows, with what a first round has found of each part.
func (p *pass) sortOffsets(ctx context.Context) (cluster.Set, feed.Leg, []feed.Followed, error) {
	listed, replies, err := keep[listedOffsets](ctx, p.driver, listOffsetsStep, p.brief, p.sets...)
	if err != nil {
		return 0, feed.Leg{}, nil, err
	}
	var (
		stamps []feed.Stamps
		sample []string
	)
	for _, some := range replies {
		stamps, sample = append(stamps, some.Stamps), append(sample, some.Sample...)
	}
	leg, parts := p.in.Feed.FirstLeg(stamps...), p.brief.Layout.Parts
	routed, err := routeOffsetsStep.Shuffled(ctx, p.driver.cluster, parts, quantiles(sample, parts), listed)
	if err != nil {
		return 0, leg, nil, err
	}
	set, followed, err := keep[feed.Followed](ctx, p.driver, sortOffsetsStep, leg, routed)
	if err != nil {
		return 0, leg, nil, err
	}
	return set, leg, followed, p.driver.cluster.Drop(ctx, listed)
}

func (p *pass) followOffsets(ctx context.Context) error {
	set, first, followed, err := p.sortOffsets(ctx)
	if err != nil {
		return err
	}
	legs := first.Split(followed)
	ran := func(part int) (start, end feed.BrokerTime) { return legs[part].Start, followed[part].End }
	starts, _ := relay(len(legs), ran) // the first round saw no part's next, and made no notes
	owners := make([]int, len(legs))
	for round, settled := 2, false; ; round++ {
		dealt, inTurn := make([][]feed.Leg, len(legs)), round > mostRounds
		for part := range legs {
			if legs[part].Start, owners[part] = starts[part], part; inTurn && part > 0 && followed[part].Continues(followed[part-1]) {
				owners[part] = owners[part-1]
			}
			dealt[owners[part]] = append(dealt[owners[part]], legs[part])
		}
		asked, err := post(ctx, p.driver, dealt)
		if err == nil && inTurn {
			set, err = gatherStep.Shuffled(ctx, p.driver.cluster, len(legs), []move{{"sorted", owners}}, set)
		}
		if err != nil {
			return err
		}
		var notes cluster.Set
		if notes, followed, err = keep[feed.Followed](ctx, p.driver, followOffsetsStep, p.brief, set, asked); err != nil {
			return err
		}
		if starts, settled = relay(len(legs), ran); settled || inTurn {
			return cmp.Or(p.in.Feed.TakeOffsets(followed...), p.addNotes(ctx, notes))
		}
		if err := p.driver.cluster.Drop(ctx, notes); err != nil {
			return err
		}
	}
}

// prepare makes the passes on which the last rests. It returns the rows that they have left out.
func (p *pass) prepare(ctx context.Context) ([]dataset.Omitted, error) {
	if p.brief.Feed.Offsets {
		p.driver.progress("following offsets", 0, 0)
		if err := p.followOffsets(ctx); err != nil {
			return nil, err
		}
	}
	if p.brief.Feed.IDs {
		p.driver.progress("finding repeats", 0, 0)
		differing, err := takeNotes[feed.Differing](ctx, p, listIDsStep, repeatsStep)
		if err != nil {
			return nil, err
		}
		p.in.Feed.TakeRepeats(differing...)
	}
	if p.in.Source.Changes == nil {
		return nil, nil
	}
	p.driver.progress("linking versions", 0, 0)
	return takeNotes[dataset.Omitted](ctx, p, listVersionsStep, linkStep)
}
