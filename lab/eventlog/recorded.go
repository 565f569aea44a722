package eventlog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/latelab/latelab/lab/eventlog/internal/source"
)

// TopicKey is the key of a Parquet file's metadata that holds a [Topic], as JSON.
const TopicKey = "latelab.topic"

// A Topic is what a recording knows of its Kafka topic, and its rows cannot show.
type Topic struct {
	// Name is as in the column topic.
	Name string `json:"name"`
	// Partitions counts them, with those that had no record. They are numbered from 0.
	Partitions int `json:"partitions"`
	// RecordBytes is the mean size of a record as the brokers sent it: packed, and with its share of framing.
	RecordBytes int `json:"record_bytes,omitempty"`
	// Compacted says that the broker may have removed records before they were copied.
	Compacted bool `json:"compacted"`
	// Incomplete says why the copy is not all that a job would have read, in
	// clauses such as "the copy was cut short". It is empty for a whole copy.
	Incomplete []string `json:"incomplete,omitempty"`
}

// Topics returns the topics that the log's files were recorded from, each once.
// Only files that package recorder wrote say.
func (l *Log) Topics(ctx context.Context) (topics []Topic, err error) {
	if !slices.ContainsFunc(l.Columns(), func(c Column) bool { return c.Name == "timestamp_type" }) {
		return nil, nil // no file need be opened
	}
	for _, file := range l.set.Files {
		stated, err := file.Metadata(ctx, l.settings, TopicKey)
		if err != nil && !errors.Is(err, source.ErrEmpty) {
			return nil, err
		}
		if stated == "" {
			continue
		}
		var t Topic
		if err := json.Unmarshal([]byte(stated), &t); err != nil || t.Partitions < 1 || t.Partitions > mostPartitions {
			return nil, fmt.Errorf("cannot read %s: what its metadata says of the topic, under %s, is damaged", file.Name, TopicKey)
		}
		at := slices.IndexFunc(topics, func(known Topic) bool { return known.Name == t.Name })
		if at < 0 {
			topics = append(topics, t)
			continue
		}
		known := &topics[at]
		known.Partitions, known.Compacted = max(known.Partitions, t.Partitions), known.Compacted || t.Compacted
		known.RecordBytes = max(known.RecordBytes, t.RecordBytes)
		known.Incomplete = append(known.Incomplete, t.Incomplete...)
	}
	return topics, nil
}

const mostPartitions = 1 << 20
