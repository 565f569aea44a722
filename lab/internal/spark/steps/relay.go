package steps

import (
	"cmp"
	"context"
	"io"

	"github.com/latelab/latelab/lab/internal/spark/cluster"
)

// Some work carries a small state from each record to the next: a watermark, or a broker's clock.
// Its parts still run side by side, in rounds. In the first, each starts from nothing. Where each
// ends shows where the next should have started, and all run again from there. The work is done
// once every part has started just where the one before it ended, so no guess can change a result.
//
// Each round makes at least one more part right. Since such a state is mostly a running maximum,
// which soon forgets where it began, the second or third round is usually the last. Where it does not
// forget, the rounds would come to the square of the work. So they are cut short, and one task goes through the parts in turn.

const mostRounds = 5

type state[S any] interface {
	Equal(S) bool
	// Past guesses where some records would leave this state, given that they took another from start to end.
	Past(start, end S) S
}

// relay takes where each part started and ended in a round. It returns where they should start in the next, and whether they did.
func relay[S state[S]](parts int, ran func(part int) (start, end S)) (starts []S, settled bool) {
	next, _ := ran(0)
	settled = true
	for part := range parts {
		starts = append(starts, next)
		if start, end := ran(part); next.Equal(start) {
			next = end
		} else {
			next, settled = next.Past(start, end), false
		}
	}
	return starts, settled
}

// A move takes the sorted records of a topic from each part to another.
type move struct {
	Topic string
	To    []int // by part
}

// gatherStep sends each part's records on, as a message whose order is the part.
var gatherStep = cluster.Step[[]move]{Name: "gather records", Do: func(_ context.Context, t *cluster.Task, moves []move) (err error) {
	for _, m := range moves {
		for _, own := range t.In.Messages(m.Topic) {
			err = cmp.Or(err, write(t.Out, m.To[t.Part], m.Topic, own.Order, func(w io.Writer) error {
				_, err := io.Copy(w, own.Reader())
				return err
			}))
		}
	}
	return err
}}
