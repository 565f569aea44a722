package plain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/internal/rows/feed"
)

// planEngines asks for the columns that a source's engines go by. It refuses a job that has no twin here.
func (w *whole) planEngines() error {
	for _, p := range w.Policies {
		if p.Backlogged() {
			return fmt.Errorf("the policy %s has a backlog (down, cold_start or max_offsets), which has no plain twin to be held to: verify a run without it", p.Name)
		}
		if column := w.PartitionOf(p); column != "" {
			w.wanted[column] = w.Joined(w.Key, w.Split(column))
		}
		for k := 0; w.MayRegroup(p) && k < len(w.indexes); k++ {
			if x := w.indexes[k]; len(x.key) > 0 {
				w.wanted[x.keyName()] = x.column
			}
		}
	}
	return nil
}

// keyName names an index's key among the texts of a whole.
func (x *index) keyName() string { return "\x00" + strings.Join(x.key, "\x00") }

// ruleFor returns the rule of the job that goes by an index's key. Only a groupBy makes it differ from its source's.
func (p *pipeline) ruleFor(r *rule, x *index) *rule {
	if x == r.indexes[0] || !r.MayRegroup(r.policy) {
		return r
	}
	if p.regrouped[x] == nil {
		other := *r
		other.followEngineBy(x)
		p.regrouped[x] = &other
	}
	return p.regrouped[x]
}

// forKey is [pipeline.ruleFor] for a view.
func (v *view) forKey(x *index) *view {
	if v.rekey == nil {
		return v
	}
	keyed := v.rekey(x)
	keyed.scored = v.scored
	return keyed
}

// partitions returns the partition that each event is in when it meets the watermark, and how many there are.
func (r *rule) partitions(by *index) (of []int32, count int) {
	w := r.whole
	of, count = make([]int32, len(w.time)), 1
	if column, ok := w.texts[r.PartitionOf(r.policy)]; ok {
		inOrder := slices.Concat(column.Names, r.feed.Recorded(r.PartitionOf(r.policy)))
		slices.SortFunc(inOrder, text.CompareNames)
		inOrder = slices.Compact(inOrder)
		for i, code := range column.Of {
			place, _ := slices.BinarySearchFunc(inOrder, column.Names[code], text.CompareNames)
			of[i] = int32(place)
		}
		count = len(inOrder)
	}
	if !r.MayRegroup(r.policy) {
		return of, count
	}
	keyOf := func(i int) string {
		if keys, ok := w.texts[by.keyName()]; ok {
			return keys.Names[keys.Of[i]]
		}
		return ""
	}
	regroups, homes := r.policy.Tasks > 0 || feed.ForeignKey(r.feed.DumpKey(), by.key...), map[string]int32{}
	for i, partition := range of {
		home, seen := homes[keyOf(i)]
		regroups = regroups || seen && home != partition && keyOf(i) != "" && r.sampled(keyOf(i))
		homes[keyOf(i)] = partition
	}
	if !regroups {
		return of, count
	}
	places := map[int32]int32{} // a task that gets no event holds nothing back
	for i := range of {
		task := taskOf(keyOf(i), cmp.Or(r.policy.Tasks, count))
		if _, used := places[task]; !used {
			places[task] = int32(len(places))
		}
		of[i] = places[task]
	}
	return of, len(places)
}

// A subtask is one of Flink's readers. Subtask s of n reads the partitions s, s + n, and so on.
type subtask struct {
	mark   int64
	counts bool // towards the job's watermark
}

// publishSubtasks is [run.publish] for several subtasks that may go idle. Each has a watermark
// of its own, and one that comes back from idleness counts only once it has caught up.
func (r *run) publishSubtasks(moment int64) {
	var counted []int64
	for s := range r.subtasks {
		var all, active []int64
		for k := s; k < len(r.newest); k += len(r.subtasks) {
			if all = append(all, r.newest[k]); !r.idle[k] {
				active = append(active, r.newest[k])
			}
		}
		newest, own := slices.Max(all), &r.subtasks[s]
		if active != nil {
			newest = slices.Min(active)
		}
		own.mark = max(own.mark, r.markOf(newest))
		if own.counts = active != nil && (own.counts || own.mark >= r.line.now()); own.counts {
			counted = append(counted, own.mark)
		}
	}
	if counted != nil {
		r.line.raise(moment, slices.Min(counted))
	} else if !slices.Contains(r.idle, false) {
		r.line.raise(moment, r.markOf(slices.Max(r.newest)))
	}
}

// newRun starts an engine on so many subtasks. With its watermark after the source, each of those is one partition to it.
func (r *rule) newRun(partitions, subtasks int, start int64) *run {
	if partitions = max(partitions, subtasks); r.policy.WatermarkAt == "after" {
		partitions = subtasks
	}
	engine := &run{
		rule: r, lead: r.policy.Traits().Lead().Microseconds(), line: &timeline{[]int64{span.Always}, []int64{span.Always}}, idle: make([]bool, partitions),
		newest: slices.Repeat([]int64{span.Always}, partitions), heard: slices.Repeat([]int64{start}, partitions),
	}
	if subtasks > 1 && r.policy.Idle > 0 { // the job was waiting for its first event, so all begin idle
		engine.subtasks, engine.idle = slices.Repeat([]subtask{{mark: span.Always}}, subtasks), slices.Repeat([]bool{true}, partitions)
	}
	return engine
}

// taskOf asks a Kafka client where it would send a key. A job with no key groups by "all".
func taskOf(key string, tasks int) int32 {
	return int32(kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: []byte(cmp.Or(key, "all"))}, tasks))
}
