package policies

import (
	"cmp"

	"github.com/latelab/latelab/internal/span"
)

// A valve combines the marks of Flink's source subtasks. It differs from the rule
// within one subtask only with an idle timeout: a subtask that returns from idleness
// is left out of the minimum until it has caught up, which may be never.
type valve []subtask

type subtask struct {
	slots   []int32 // its partitions, by their places among the tracker's marks
	mark    int64
	counted bool
}

// combined brings the subtasks up to date, and returns the mark that follows current.
func (v valve) combined(p *partitions, current int64) int64 {
	least, anyActive := span.Never, false
	for i := range v {
		s := &v[i]
		slowest, fastest := span.Never, span.Always
		for _, slot := range s.slots {
			if fastest = max(fastest, p.marks[slot]); p.active(slot) {
				slowest = min(slowest, p.marks[slot])
			}
		}
		active := slowest != span.Never
		s.mark = max(s.mark, min(slowest, fastest))
		if s.counted = active && (s.counted || s.mark >= current); s.counted {
			least = min(least, s.mark)
		}
		anyActive = anyActive || active
	}
	switch {
	case !anyActive:
		return p.front
	case least == span.Never:
		return current
	}
	return least
}

// forget takes the subtasks back to their start.
func (v valve) forget() {
	for i := range v {
		v[i].mark, v[i].counted = span.Always, false
	}
}

// lay gives an input's partitions their places among the tracker's marks. Flink
// deals partitions out to its subtasks in turn. A subtask that gets none never has
// a mark, just as a silent partition has none.
func (t *tracker) lay(job Job, in input) {
	first, partitions, subtasks := len(t.delays), t.rules.tracked(in.partitions), max(job.Parallelism, 1)
	marks := max(partitions, subtasks)
	if job.WatermarkAt == AfterSource {
		marks = subtasks
	}
	for partition := range partitions {
		t.slots = append(t.slots, int32(first+partition%marks))
	}
	own := make(valve, subtasks)
	for slot := range marks {
		t.delays = append(t.delays, in.delay.Microseconds()-t.rules.ahead)
		own[slot%subtasks].slots = append(own[slot%subtasks].slots, int32(first+slot))
	}
	if subtasks > 1 && job.Idle > 0 {
		own.forget()
		t.valve = append(t.valve, own...)
	}
}

// OnlyKey is the key of every event in a job that has no other.
const OnlyKey = "all"

// TaskOf returns the partition, of so many, to which Kafka's producer sends a key. No key is [OnlyKey].
func TaskOf(key string, partitions int) int32 {
	return int32(murmur2(cmp.Or(key, OnlyKey)) & 0x7fffffff % uint32(partitions))
}

// murmur2 is Austin Appleby's MurmurHash2, with Kafka's seed.
func murmur2(s string) uint32 {
	const m, seed = 0x5bd1e995, 0x9747b28c
	h := seed ^ uint32(len(s))
	for ; len(s) >= 4; s = s[4:] {
		k := (uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(s) > 0 {
		for i := range len(s) {
			h ^= uint32(s[i]) << (8 * i)
		}
		h *= m
	}
	h = (h ^ h>>13) * m
	return h ^ h>>15
}
