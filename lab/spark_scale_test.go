package lab_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/latelab/latelab/internal/testenv"
	"github.com/latelab/latelab/lab"
)

// An archived is a record of a topic with two partitions, whose producers stamped it.
type archived struct {
	Who   string  `parquet:"who"`
	T     int64   `parquet:"t"`
	Lane  int64   `parquet:"lane"`
	Place int64   `parquet:"place"`
	ID    int64   `parquet:"id"`
	Event int64   `parquet:"event"`
	X     float64 `parquet:"x"`
}

// archive returns six hours of records, 100 for each entity. Some are late, repeats or new versions.
// Times are kept to so many seconds.
func archive(records int, tick int64) (all []archived) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := range int64(records) {
		a := archived{Who: fmt.Sprint("w", r.IntN(records/100)), Lane: n % 2, Place: n / 2, ID: n, Event: n, X: float64(r.IntN(9))}
		a.T = origin.Unix() + n*6*3600/int64(records)
		switch r.IntN(50) {
		case 0, 1, 2:
			a.T -= r.Int64N(3600)
		case 3:
			if r.IntN(20) == 0 {
				a.T += 1200
			}
		case 4:
			a.ID = max(n-7, 0)
		case 5:
			a.Event = max(n-9, 0)
		}
		a.T -= a.T % tick
		all = append(all, a)
	}
	return all
}

func archiveCSV(records int, tick int64) string {
	var b strings.Builder
	b.WriteString("who,t,lane,place,id,event,x\n")
	for _, a := range archive(records, tick) {
		fmt.Fprintf(&b, "%s,%d,%d,%d,%d,%d,%v\n", a.Who, a.T, a.Lane, a.Place, a.ID, a.Event, a.X)
	}
	return b.String()
}

const archiveStudy = `
log: {path: '%s', entity: who, event_time: t, offset: place, partition: lane%s}
features: {n: {agg: count, over: 1h}, last: {agg: last, of: x}}
schedules: {hourly: {test: {from: 2025-03-01T01:00:00Z, to: 2025-03-01T05:00:00Z, every: 1h}}}
delays: {slow: [logged, {exponential: {mean: 5m}}, {lognormal: {median: 1m, sigma: 1}}, {lost: 1%%}]}
policies: [{kind: flink, idle: 1m}, spark, kafka]
window: 1h
watermarks: [10m]
seeds: 1
draws: 3
`

// work sums up the tasks of a cluster: all of them, and the longest.
type work struct{ bytes, draws, mostBytes, mostDraws float64 }

func (c *mockCluster) work() (w work) {
	for _, task := range c.tasks {
		bytes, draws := float64(task.bytes), float64(task.Draws)
		w = work{w.bytes + bytes, w.draws + draws, max(w.mostBytes, bytes), max(w.mostDraws, draws)}
	}
	return w
}

// TestClusterWorkGrowsWithTheLog counts what tasks read, write and draw, which no machine changes.
func TestClusterWorkGrowsWithTheLog(t *testing.T) {
	t.Parallel()
	perShard := testenv.Rounds(1000, 4000)
	for name, keys := range map[string]string{"repeats and a sample": ", id: id, sample: 50%", "changes and units": ", changes: {id: event}, unit: id"} {
		t.Run(name, func(t *testing.T) {
			var at []work
			for _, shards := range []int{3, 30} {
				s := write(t, t.TempDir(), fmt.Sprintf(archiveStudy, "log.csv", keys), "log.csv", archiveCSV(perShard*shards, 1))
				c := newMockCluster(1)
				if c.even = shards; !sameOnCluster(t, s, lab.Options{Shards: shards}, c) {
					t.Fatal("the study did not run")
				}
				at = append(at, c.work())
			}
			for _, count := range []struct {
				name               string
				small, large, most float64
			}{
				{"all bytes", at[0].bytes, at[1].bytes, 11}, {"all draws", at[0].draws, at[1].draws, 11},
				{"the most bytes of a task", at[0].mostBytes, at[1].mostBytes, 2}, {"the most draws of a task", at[0].mostDraws, at[1].mostDraws, 2},
			} {
				growth := count.large / count.small
				if t.Logf("%s: %.0f, then %.0f, or %.2f times", count.name, count.small, count.large, growth); !(growth <= count.most) {
					t.Errorf("%s may grow only %v times", count.name, count.most)
				}
			}
		})
	}
}

// A broker's clock that moves only a few times in each part is slow to forget where it began.
func TestClusterCutsItsRoundsShort(t *testing.T) {
	s, c := write(t, t.TempDir(), fmt.Sprintf(archiveStudy, "log.csv", ""), "log.csv", archiveCSV(2400, 300)), newMockCluster(1)
	const shards = 16
	if !sameOnCluster(t, s, lab.Options{Shards: shards}, c) {
		t.Fatal("the study did not run")
	}
	tasks := map[string]int{}
	for _, task := range c.tasks {
		tasks[task.Step]++
	}
	if tasks["follow offsets"] != 5*shards || tasks["follow watermarks"] > 5*shards || tasks["gather records"] == 0 {
		t.Errorf("the tasks are %v", tasks)
	}
}

// Rows that the cluster only counts put the others on both sides of 2³², where their order still breaks all ties.
func TestClusterNumbersRowsPast32Bits(t *testing.T) {
	log := "who,t,arrived,x\n" + lines(func(n int, _, _ int64) string {
		return fmt.Sprintf("w%d,%d,%d,%d\n", n%3, origin.Unix()+int64(n*n%5*3600), origin.Unix()+int64(3+n/200)*3600, n)
	})
	study := strings.Replace(fmt.Sprintf(hourlyStudy, "log.csv", ""), "agg: sum", "agg: last", 1) +
		"delays: {real: logged, slow: {exponential: {mean: 1h}}}\npolicies: [kept, beam]\nseeds: 1"
	c := newMockCluster(1)
	if c.even, c.unseen = 3, 1<<32-150; !sameOnCluster(t, write(t, t.TempDir(), study, "log.csv", log), lab.Options{Shards: 2}, c) {
		t.Error("the study did not run")
	}
}

// The mock cluster cannot read Parquet, so the workers must.
func TestWorkersReadRowGroupsThemselves(t *testing.T) {
	dir, records := t.TempDir(), archive(1500, 1)
	for name, some := range map[string][]archived{"log1": records[:100], "log2": nil, "log3": records[100:]} {
		must(0, parquet.WriteFile(filepath.Join(dir, name+".parquet"), some, parquet.MaxRowsPerRowGroup(130)))(t)
	}
	s := write(t, dir, fmt.Sprintf(archiveStudy, "log*.parquet", ", id: id, where: row % 11 > 0"))
	for _, shards := range []int{1, 4, 14} {
		if !sameOnCluster(t, s, lab.Options{Shards: shards}, newMockCluster(1)) {
			t.Error("the study did not run")
		}
	}
}
