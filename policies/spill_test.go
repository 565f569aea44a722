package policies

import (
	"errors"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"
)

func summarise(j Job, events []Event, setUp func(*Machine)) (Summary, error) {
	m, err := NewMachine(j, nil)
	if err != nil {
		return Summary{}, err
	}
	setUp(m)
	for _, e := range events {
		m.Push(e)
	}
	s := m.Finish()
	return s, m.Err()
}

func TestSpillingAndForgettingChangeNoFigure(t *testing.T) {
	for range 10 {
		rapid.Check(t, func(t *rapid.T) {
			j := drawHardJob(t)
			events := withNullKeys(t, drawEvents(t, j))
			for i := 0; i < len(events); i += 3 {
				events[i].Value = math.NaN()
			}
			want, _ := summarise(j, events, func(*Machine) {})
			spilled, _ := summarise(j, events, func(m *Machine) {
				m.Spill(&memorySorter{})
				m.spill.room = rapid.IntRange(0, 40).Draw(t, "room")
			})
			if diff := cmp.Diff(want, spilled, cmpopts.IgnoreUnexported(ErrorSize{})); diff != "" {
				t.Fatalf("%+v (-in memory +spilled):\n%s", j, diff)
			}
			forgotten, _ := summarise(j, events, (*Machine).Forget)
			want.Windows, want.Stray, want.Errors = 0, 0, WindowErrors{}
			if diff := cmp.Diff(want, forgotten, cmpopts.IgnoreUnexported(ErrorSize{})); diff != "" {
				t.Fatalf("%+v (-in memory +forgotten):\n%s", j, diff)
			}
		})
	}
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Add(int64, int64, []byte)              {}
func (fullDisk) Each(func(int64, int64, []byte)) error { return errFull }

func TestASortersErrorIsPassedOn(t *testing.T) {
	_, windows := summarise(Job{Window: Window{Gap: time.Second}}, inOrder(1), func(m *Machine) { m.Spill(fullDisk{}) })
	j, _ := NewJoiner(Job{Engine: "spark", Join: Join{Kind: InnerJoin}}, fullDisk{}, nil)
	_, join := j.Finish()
	d, _ := NewDeduplicator(Job{Engine: "spark", Dedup: Dedup{Columns: "id"}}, fullDisk{}, nil)
	_, dedup := d.Finish()
	for _, err := range []error{windows, join, dedup} {
		if !errors.Is(err, errFull) {
			t.Errorf("got %v", err)
		}
	}
}

// One key has ten events a second, and no session ever closes.
func BenchmarkSessionsThatStay(b *testing.B) {
	for name, lag := range map[string]float64{"minute": 60e6, "hours": 7200e6} {
		for _, n := range []int{40_000, 400_000} {
			random := rand.New(rand.NewPCG(1, 1))
			events := make([]Event, n)
			for i := range events {
				at := int64(i) * second / 10
				events[i] = Event{Arrival: at, Time: at - int64(lag*random.ExpFloat64())}
			}
			j := Job{Engine: "flink", Interval: Zero, Window: Window{Gap: 50 * time.Millisecond}, Lateness: 48 * time.Hour}
			b.Run(name+"/"+strconv.Itoa(n), func(b *testing.B) {
				for b.Loop() {
					if _, err := summarise(j, events, func(*Machine) {}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/event")
			})
		}
	}
}
