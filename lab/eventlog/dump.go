package eventlog

import (
	"context"
	"math"
	"regexp"
	"slices"
	"strings"
)

// A Dump names the columns in which a log holds what a broker knows of each
// record. A name is empty where the log has no such column.
type Dump struct {
	// Found reports that the log is a topic's dump. If not, only Partition may be set, by its name.
	Found bool
	// Topic and Partition together tell one partition from another.
	Topic, Partition string
	// Offset holds numbers that give the order within a partition. Kinesis and Pub/Sub have none.
	Offset string
	// Time is the record's own timestamp, and StampedBy says whose clock that is.
	Time      string
	StampedBy Stamper
	// Received is when a live recording got the record.
	Received string
}

// captureTime is the column in which Event Hubs Capture writes UTC with no zone, and the month first in every country.
const captureTime = "EnqueuedTimeUtc"

// A Stamper is who gave records their timestamps.
type Stamper int

// The stampers. Only a broker's time is one of arrival.
const (
	UnknownStamper Stamper = iota
	Producer               // Kafka's CreateTime, in any of the first rows
	Broker                 // Kafka's LogAppendTime, and the times of Kinesis, Event Hubs and Pub/Sub
)

// Dump finds a dump's own columns by their names, or, if it has no header, by
// its first rows. A column that cannot be read says nothing: the scan that needs it reports that.
func (l *Log) Dump(ctx context.Context) Dump {
	d := Dump{Partition: l.called("partition", "partitionid", "shardid").Name, Topic: l.called("topic", "eventhub").Name}
	if d.Time = l.called("approximatearrivaltimestamp", "enqueuedtimeutc", "enqueuedtime").Name; d.Time == "" && l.called("messageid").Name != "" {
		d.Time = l.called("publishtime").Name
	}
	kind := l.called("tstype", "timestamptype").Name
	if d.Time != "" {
		d.StampedBy = Broker
	} else if d.Time = l.called("ts", "timestamp").Name; kind != "" {
		d.StampedBy = l.stamper(ctx, kind)
	}
	l.findOffsets(ctx, &d)
	if d.Time == "" {
		d.Time = l.unnamedTime(d)
	}
	d.Found = d.Offset != "" || kind != "" || d.StampedBy == Broker ||
		d.Time != "" && (d.Partition != "" || isUnnamed(d.Time)) && l.hasMessage(ctx)
	if !d.Found {
		return Dump{Partition: d.Partition}
	}
	d.Received = l.called("received").Name
	return d
}

// Owns reports whether a column tells of a record's delivery, and so is nothing that its sender wrote.
func (d Dump) Owns(column string) bool {
	return d.Found && (slices.Contains([]string{d.Topic, d.Partition, d.Offset, d.Time, d.Received}, column) ||
		strings.HasPrefix(column, "SystemProperties") ||
		isCalled(column, "broker", "tstype", "timestamptype", "offset", "sequencenumber", "subsequencenumber", "encryptiontype", "ackid", "messageid"))
}

var (
	inMessage = regexp.MustCompile(`(?i)^((kinesis\.|message\.)?(data|attributes)|payload|value|body|headers|properties|key|after|before|source|column_\d+)\.`)
	unnamed   = regexp.MustCompile(`^column_\d+$`)
)

// InMessage reports whether a column of a dump is a field of the message, as payload.at is.
func InMessage(column string) bool { return inMessage.MatchString(column) }

func isUnnamed(column string) bool { return unnamed.MatchString(column) }

// isCalled reports whether a column outside the message has one of some names, whatever its letter case and underscores.
func isCalled(column string, names ...string) bool {
	last := strings.ToLower(column[strings.LastIndexByte(column, '.')+1:])
	last = strings.NewReplacer("_", "", "-", "", " ", "").Replace(last)
	return !InMessage(column) && slices.Contains(names, strings.TrimPrefix(last, "kafka"))
}

func (l *Log) called(names ...string) Column {
	for _, c := range l.Columns() {
		if isCalled(c.Name, names...) {
			return c
		}
	}
	return Column{}
}

func (l *Log) hasMessage(ctx context.Context) bool {
	all, _ := l.AllColumns(ctx) // with an error there are none
	return slices.ContainsFunc(all, func(c Column) bool { return InMessage(c.Name) })
}

// firstBatch shows see the first rows of some columns, if they can be read.
func (l *Log) firstBatch(ctx context.Context, want []Column, see func(*Batch)) {
	_, _ = l.Scan(ctx, want, func(b *Batch) error {
		see(b)
		return errEnough
	})
}

func (l *Log) stamper(ctx context.Context, column string) (by Stamper) {
	l.firstBatch(ctx, []Column{{column, Text}}, func(b *Batch) {
		_, kinds := b.Texts(0)
		for _, kind := range kinds {
			switch strings.ToLower(kind) { // the words of kcat and of the console consumer, and Spark's numbers
			case "create", "createtime", "0":
				by = Producer
				return
			case "logappend", "logappendtime", "1":
				by = Broker
			}
		}
	})
	return by
}

// unnamedTime returns the first column with no name that holds times, as kcat's %T does.
func (l *Log) unnamedTime(d Dump) string {
	const year2001 = 1e9 // in seconds, and so less than any recent time in a finer unit
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, name := range l.names {
		s := l.surveys[name]
		if isUnnamed(name) && name != d.Offset && (s.kind == Time || len(s.sizes) > 0 && s.numbers == s.values && s.sizes[0] >= year2001) {
			return name
		}
	}
	return ""
}

func (l *Log) findOffsets(ctx context.Context, d *Dump) {
	named := l.called("offset")
	if l.called("enqueuedtimeutc", "enqueuedtime").Name != "" { // Event Hubs' offsets count bytes, and are text
		named = l.called("sequencenumber")
	}
	if named.Kind == Number && d.Partition != "" {
		d.Offset = named.Name
		return
	}
	candidates := []Column{named}
	if named.Kind != Number {
		candidates = slices.DeleteFunc(l.Columns(), func(c Column) bool { return !isUnnamed(c.Name) || c.Kind != Number })
		if len(candidates) == 0 || !l.hasMessage(ctx) {
			return
		}
	}
	l.firstBatch(ctx, candidates, func(b *Batch) {
		for i, c := range slices.Backward(candidates) {
			if i > 0 && areOffsets(b.Numbers(i), b.Numbers(i-1), false) {
				d.Partition, d.Offset = candidates[i-1].Name, c.Name
				return
			}
			if areOffsets(b.Numbers(i), nil, c == named) {
				d.Offset = c.Name
			}
		}
	})
}

// areOffsets reports whether whole numbers count the rows of each partition.
// They mostly rise by one in the file. Those that are named so may instead always rise, or be shuffled.
func areOffsets(offsets, partitions []float64, named bool) bool {
	const mostPartitions = 10_000
	whole := func(x float64) bool { return x >= 0 && x == math.Trunc(x) }
	last, seen := map[float64]float64{}, map[[2]float64]bool{}
	var steps, byOne, rising int
	for i, offset := range offsets {
		var partition float64
		if partitions != nil {
			partition = partitions[i]
		}
		if !whole(offset) || !whole(partition) || partition >= mostPartitions {
			return false
		}
		if before, ok := last[partition]; ok {
			if steps++; offset == before+1 {
				byOne++
			}
			if offset > before {
				rising++
			}
		}
		last[partition], seen[[2]float64{partition, offset}] = offset, true
	}
	return steps > 0 && 4*len(seen) > 3*len(offsets) && (2*byOne >= steps || named && rising == steps || named && fillsRange(offsets))
}

// fillsRange reports whether numbers take up at least half of those between the least and the greatest.
func fillsRange(numbers []float64) bool {
	return slices.Max(numbers)-slices.Min(numbers) < 2*float64(len(numbers))
}
