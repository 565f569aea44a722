// Package recorder copies a Kafka topic to a Parquet file. It joins no consumer
// group, and commits nothing.
//
// The file has the columns timestamp, timestamp_type, topic, partition, offset and
// key; headers.NAME for each header; value.FIELD for each field of the values
// that are JSON, Avro or Protobuf, and value for any other; and, if the topic is
// followed live, received. Its metadata holds an [eventlog.Topic].
//
// Each column gets the type that holds all its values, or else is text. A list or a map is JSON
// text, and a tombstone's value columns are all null. A value whose fields would bring the file
// past 2,000 columns is kept whole. An Avro or Protobuf key becomes JSON, unless any key starts
// with a zero byte and fits no schema, as those of LongSerializer do. A Protobuf field that is
// not set has its default, as a job would read it, unless it is optional or a message. Rows
// wait in a temporary file until the last has come, as only then are the columns known.
//
// Each partition starts at its first record stamped at or after the span's start, and stops
// before the first at or after its end. A record from a fast clock does not stop it: that is
// one of whose next 100 most, and at least five, are stamped before the end. Under
// read_committed, a span ends at the first transaction that is still open.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/results"
)

// Options say what to copy. With only a Topic, that is all that it holds now.
type Options struct {
	// Topic is kafka://HOST:PORT/TOPIC, with commas between several brokers.
	Topic string
	// Config is a kcat or Java properties file. The variables KAFKA_* overrule it.
	Config string
	// SchemaRegistry is the URL of the registry that has the Avro or Protobuf schemas.
	SchemaRegistry string
	// Proto is a .proto file for the values whose schema is in no registry. ProtoMessage
	// names their message, which is needed only if the file leaves a choice.
	Proto, ProtoMessage string

	// From and To bound the records' timestamps. A zero time is no bound.
	From, To time.Time
	// FromOffset and ToOffset bound their offsets, as 100 for every partition or
	// as 0=100,1=250 for some. The record at ToOffset is not copied.
	FromOffset, ToOffset string
	// Live follows the topic from now on, and notes when each record is received.
	// It ends with the context, or after For if that is not zero.
	Live bool
	For  time.Duration

	// Patience is how long a copy that is not live waits for a broker that has
	// gone away. Zero means five minutes.
	Patience time.Duration
	// TempDir is where records wait to be written. Empty means the system's.
	TempDir string
	// Progress, if set, is called once the brokers have answered, and then as
	// records come. It counts offsets, or records if live, when total is 0.
	Progress func(done, total int64)
	// Writing, if set, is called when the last record has come and the file is begun.
	Writing func(records int64)
}

// An Outcome is the account of a copy.
type Outcome struct {
	// Written says that the output is a whole file, even if there was an error.
	Written bool
	Records int64
	// CreateTime says that producers, not brokers, set some of the timestamps.
	CreateTime bool
	// Topic is what the file says of the topic, and of whether the copy is whole.
	Topic  eventlog.Topic
	Doubts results.Doubts
}

// Validate reports the first option that has a value it cannot take.
func (o Options) Validate() error {
	if _, _, err := parseTopic(o.Topic); err != nil {
		return err
	}
	_, errFrom := parseOffsets("--from-offset", o.FromOffset)
	_, errTo := parseOffsets("--to-offset", o.ToOffset)
	isSpan := !o.From.IsZero() || !o.To.IsZero() || o.FromOffset != "" || o.ToOffset != ""
	switch {
	case o.For < 0 || o.Patience < 0:
		return errors.New("--for and --patience cannot be negative")
	case o.ProtoMessage != "" && o.Proto == "":
		return errors.New("--proto-message names a message of the file that --proto gives")
	case o.For > 0 && !o.Live:
		return errors.New("--for is how long to follow a topic live, so it needs --live")
	case o.Live && isSpan:
		return errors.New("a live recording starts now, as no one can tell when an earlier record would have been received: leave out --from, --to and the offsets")
	case !o.To.IsZero() && !o.From.Before(o.To):
		return errors.New("--to must be after --from")
	}
	return cmp.Or(errFrom, errTo)
}

// parseTopic never quotes the address, in case it holds a password.
func parseTopic(address string) (brokers []string, topic string, err error) {
	rest, isKafka := strings.CutPrefix(address, "kafka://")
	hosts, topic, _ := strings.Cut(rest, "/")
	switch {
	case strings.Contains(rest, "@"):
		return nil, "", errors.New("the topic's address cannot hold a user or a password: put them in a --config file, or in KAFKA_SASL_USERNAME and KAFKA_SASL_PASSWORD")
	case !isKafka || hosts == "" || topic == "" || url.QueryEscape(topic) != topic:
		return nil, "", errors.New("name the topic as kafka://HOST:PORT/TOPIC")
	}
	return strings.Split(hosts, ","), topic, nil
}

// Run copies a topic to w. A copy that lacks records, or that is cut short after
// its first, is an error; but w still gets a whole file, which says that it is
// incomplete. The end of the context is no error for a live recording.
func Run(ctx context.Context, w io.Writer, o Options) (outcome Outcome, err error) {
	if err := o.Validate(); err != nil {
		return outcome, err
	}
	settings, err := loadSettings(o.Config, o.SchemaRegistry)
	defer func() { err = settings.conceal(err) }()
	if err != nil {
		return outcome, err
	}
	schemas, err := newRegistry(settings)
	if err != nil {
		return outcome, err
	}
	given, err := loadProto(o.Proto, o.ProtoMessage)
	if err != nil {
		return outcome, err
	}
	rows, err := newSpool(o.TempDir, o.Live)
	if err != nil {
		return outcome, err
	}
	defer rows.close()
	topic, err := connect(ctx, settings, o)
	if err != nil {
		return outcome, err
	}
	defer topic.client.Close()

	decoder := &decoder{registry: schemas, proto: given, rows: rows}
	stopped := topic.copy(ctx, decoder.add)
	if stopped != nil && rows.count == 0 {
		return outcome, stopped
	}
	if o.Writing != nil {
		o.Writing(rows.count)
	}
	facts := topic.facts(stopped != nil)
	if err := rows.writeParquet(w, facts); err != nil {
		return outcome, errors.Join(stopped, err)
	}
	outcome = Outcome{Written: true, Records: rows.count, CreateTime: decoder.createTime, Topic: facts, Doubts: append(topic.doubts(), decoder.doubts()...)}
	if stopped == nil && facts.Incomplete != nil {
		stopped = errors.New(strings.Join(facts.Incomplete, "; "))
	}
	return outcome, stopped
}

// A tally counts the records that one clause is about.
type tally struct {
	count int64
	first string
}

func (t *tally) add(count int64, partition int32, offset int64) {
	if t.count += count; t.first == "" {
		t.first = fmt.Sprintf("partition %d, offset %d", partition, offset)
	}
}

// say adds the count and the first place to a clause. It says nothing if nothing was counted.
func (t tally) say(noun, what string) []string {
	if t.count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s (%s, first at %s)", what, text.Plural(t.count, noun), t.first)}
}
