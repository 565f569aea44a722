package feed

import (
	"slices"
	"strconv"
	"strings"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
)

// OwnPartition lists the columns that tell a dump's partitions apart, or is empty.
func OwnPartition(d eventlog.Dump) string {
	return strings.TrimPrefix(d.Topic+","+d.Partition, ",")
}

func (s *Source) namesPartition(list string) bool {
	return slices.ContainsFunc(s.Split(list), func(name string) bool { return strings.EqualFold(name, s.dump.Partition) })
}

// ownPartitions reports whether the partitions are a dump's own, each spelled with its topic.
func (s *Source) ownPartitions() bool {
	return s.dump.Topic != "" && s.spec.Partition == OwnPartition(s.dump)
}

// Recorded spells the partitions that a recording knows of, empty ones too, if list names the dump's own.
func (s *Source) Recorded(list string) (names []string) {
	for _, topic := range s.topics {
		for p := range topic.Partitions {
			if list == OwnPartition(s.dump) && s.dump.Topic != "" {
				names = append(names, topic.Name+","+strconv.Itoa(p))
			} else if strings.EqualFold(list, s.dump.Partition) {
				names = append(names, strconv.Itoa(p))
			}
		}
	}
	return names
}

// Partitions are in their own order, in which 2 comes before 10. An engine numbers them so.
type Partitions []string

// InOrder joins some lists of partitions.
func InOrder(lists ...[]string) Partitions {
	return slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(lists...)), text.CompareNames))
}

// Number returns the place of one of them.
func (p Partitions) Number(name string) int32 {
	place, _ := slices.BinarySearchFunc(p, name, text.CompareNames)
	return int32(place)
}

// Partitions lists those that have been numbered so far, and those that a recording knows to be empty.
func (s *Source) Partitions() Partitions {
	return InOrder(s.Texts(s.Partition), s.Recorded(s.spec.Partition))
}

// Topics lists those of the partitions, if they are a dump's own.
func (s *Source) Topics() []string { return s.topicsOf(s.Partitions()) }

func (s *Source) topicsOf(partitions []string) (topics []string) {
	for _, name := range partitions {
		if topic := name[:max(strings.LastIndexByte(name, ','), 0)]; s.ownPartitions() && !slices.Contains(topics, topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}

// WithoutTopic leaves the topic out of the names of some partitions, if all are of one.
func (s *Source) WithoutTopic(partitions []string) []string {
	short, topics := slices.Clone(partitions), s.topicsOf(partitions)
	for i := 0; i < len(short) && len(topics) == 1; i++ {
		short[i] = strings.TrimPrefix(short[i], topics[0]+",")
	}
	return short
}

// Incomplete says why a recording is not all that a job would have read, or returns "".
func (s *Source) Incomplete() string {
	for _, t := range s.topics {
		why := slices.Clone(t.Incomplete)
		if t.Compacted {
			why = append(why, "the topic is compacted, which removes late events from it. Copy it with 'latelab record --live'")
		}
		if why != nil {
			return "incomplete copy of " + t.Name + ": " + strings.Join(why, "; ")
		}
	}
	return ""
}
