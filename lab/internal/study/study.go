// Package study reads, checks and writes the study file.
//
// The types here are the file's one definition: reading it, writing it out
// again and its JSON Schema all go by their tags. A key marked "short" can be
// written in place of its whole mapping, and so can one marked "list".
package study

import (
	"time"

	"github.com/latelab/latelab/lab/eventlog"
)

// A Study is a study file with its defaults filled in.
type Study struct {
	Name       string             `key:"name" doc:"Names the run. Default: the file's name."`
	TimeZone   string             `key:"time_zone" doc:"The zone that cutoffs and windows of whole days follow. Default: UTC."`
	Log        Log                `key:"log" doc:"The event log, and what its columns mean."`
	Sources    Ordered[SourceLog] `key:"sources" doc:"In place of log: several event logs, by name."`
	Scored     string             `key:"scored" doc:"The source whose events or entities are scored. Default: the first."`
	Rows       *Rows              `key:"rows" doc:"Your own table of who is scored when."`
	Features   Ordered[Feature]   `key:"features" doc:"The features of a row, by name. Required, unless your own code builds them."`
	Inputs     []string           `key:"inputs" doc:"Columns of the scored event that go to the model as they are."`
	Label      *Label             `key:"label" doc:"What the model predicts. With none, there is no model."`
	Model      *Model             `key:"model" doc:"What scores the rows. Default: boosted."`
	Metric     *Metric            `key:"metric" doc:"What judges the scores. Default: average_precision, or mae for a numeric label."`
	Schedules  Ordered[Schedule]  `key:"schedules" doc:"When rows are made, by name."`
	Delays     Ordered[Delay]     `key:"delays" doc:"Delay models, by name. Default: the logged arrivals."`
	Policies   []Policy           `key:"policies" doc:"What pipelines do with late events. Default: kept and dropped."`
	Window     *Window            `key:"window" doc:"The pipeline's tumbling window, which decides what is dropped. 7d+4d starts 4 days after the epoch's. Default: 1d."`
	Watermarks []Duration         `key:"watermarks,required" doc:"How long pipelines wait."`
	Deployed   string             `key:"deployed" doc:"The pipeline that you run today, such as dropped@30s. The verdict, the page and explain are then about it."`
	Recent     Duration           `key:"recent,positive" doc:"The span before each cutoff that missing_recent covers. Default: the longest over."`
	Seeds      *int               `key:"seeds,positive" doc:"How many seeds to run, from 0. Default: 20."`
	Draws      *int               `key:"draws" doc:"Redraws behind each interval; 0 gives none. Default: 1000."`
	Redraw     string             `key:"redraw" doc:"What is redrawn: entity, day or a column. Default: entities, and also time or seeds where lateness comes in outages."`
	Segment    Columns            `key:"segment" doc:"The column or columns by whose values the cost is split."`
	Remedies   []string           `key:"remedies" enum:"retrain rethreshold" doc:"Also measure what is gained by learning the model, or its threshold, from the training rows as they were served."`
	Repair     bool               `key:"repair" doc:"Also measure the cost with each feature, in turn, put right."`
	Budget     *Budget            `key:"budget" doc:"The most that you will pay. The run then ends with a verdict."`

	ownFeatures bool
	zone        *time.Location
	file        string
	lines       map[string]int // by dotted key
}

// Source is a table on disk, and how to read it.
type Source struct {
	Path          []string `key:"path" doc:"Files, globs or folders, relative to the study file."`
	Format        string   `key:"format" doc:"The format, if it cannot be told from the file."`
	Separator     string   `key:"separator" doc:"What parts the fields of a text file."`
	Decimal       string   `key:"decimal" doc:"The decimal mark: a point or a comma."`
	Encoding      string   `key:"encoding" doc:"The text encoding, such as windows-1250."`
	Sheet         string   `key:"sheet" doc:"The sheet of a workbook."`
	Snapshot      string   `key:"snapshot" doc:"The version of a Delta table, snapshot id of an Iceberg table or batch of a Spark sink. Default: the newest."`
	TimeZone      string   `key:"time_zone" doc:"What a time without a zone means. Default: the study's zone."`
	EventTimeZone string   `key:"event_time_zone" doc:"The event times are a wall clock in this zone, even if they are counts or end in Z."`
	EpochUnit     string   `key:"epoch_unit" enum:"s ms us ns excel" doc:"The unit of times written as numbers. Default: inferred."`
	DateOrder     string   `key:"date_order" enum:"dmy mdy ymd" doc:"How to read a date such as 01/02/2025."`
	AllowBadRows  bool     `key:"allow_bad_rows" doc:"Leave out and list rows with a value that cannot be read."`

	reading eventlog.Options
}

// Log says what the event log's columns mean.
type Log struct {
	Source
	Builtin        string          `key:"builtin" enum:"shop cards fleet deliveries traffic retail" doc:"In place of path: a synthetic log, or Online Retail II, which is downloaded once."`
	EntityColumns  Columns         `key:"entity" doc:"The column or columns of whom features are about. With none, the log is one series."`
	EventTime      string          `key:"event_time,required" doc:"The column of when each event happened."`
	ArrivalTime    string          `key:"arrival_time" doc:"The column of when each event arrived."`
	Offset         string          `key:"offset" doc:"The column of offsets, which give the true order within each partition."`
	Partition      string          `key:"partition" doc:"The column of partitions, for offset and for engines. Default, for engines: a dump's own."`
	MissingArrival string          `key:"missing_arrival" enum:"never on_time skip" doc:"What a row with no arrival time means."`
	Unit           string          `key:"unit" doc:"The column shared by rows that travel together. Default: each row alone."`
	ID             string          `key:"id" doc:"The column that identifies an event. Of repeats, the first to arrive is kept."`
	Changes        *Changes        `key:"changes" doc:"Makes rows with one id the versions of one event, which may be amended or deleted."`
	Where          string          `key:"where" doc:"An expression that picks the rows to use."`
	Derive         Ordered[string] `key:"derive" doc:"New columns, as expressions."`
	FixClocks      string          `key:"fix_clocks" doc:"A column of clocks, each of whose steady offset is taken out of its event times."`
	Complete       Complete        `key:"complete" doc:"The span that can be trusted. Default: that of the arrivals."`
	Sample         Share           `key:"sample,positive" doc:"Keep only this share of the entities, picked by a hash of their ids."`
}

// Changes says how a log's rows amend and delete its events.
type Changes struct {
	ID      string `key:"id,short,required" doc:"The column that the versions of one event share."`
	Deleted string `key:"deleted" doc:"An expression that is true of a version that deletes its event."`
	Version string `key:"version" doc:"The column that orders the versions. Default: their arrival."`
	At      string `key:"at" doc:"The column of when each change was made. With it, the truth has only the changes made before the cutoff."`
}

// A SourceLog is one entry of sources: a log, and how its own job differs from the others.
type SourceLog struct {
	Log
	Delays    OwnDelays `key:"delays" doc:"This source's delay model, or its models by name, in place of the study's."`
	Window    *Window   `key:"window" doc:"This source's tumbling window. Default: the study's."`
	Watermark *Duration `key:"watermark" doc:"How long every pipeline waits for this source. Default: each of watermarks."`
	Policy    *Policy   `key:"policy" doc:"What every pipeline does with this source's late events. Default: each of policies."`
}

// HasArrivals reports whether the log itself says when its events arrived.
func (l Log) HasArrivals() bool { return l.ArrivalTime != "" || l.Offset != "" }

// Sampled reports whether some entities are left out.
func (l Log) Sampled() bool { return l.Sample > 0 && l.Sample < 1 }

// Synthetic reports whether the log is one that latelab makes up.
func (l Log) Synthetic() bool { return l.Builtin != "" && l.Builtin != "retail" }

// Complete is the span of time in which a log lacks nothing.
type Complete struct {
	From Instant `key:"from" doc:"Its first moment."`
	To   Instant `key:"to" doc:"Its last moment."`
}

// Rows is the user's own table of rows.
type Rows struct {
	Source
	EntityColumns Columns `key:"entity" doc:"The column or columns of who is scored."`
	Time          string  `key:"time,required" doc:"The column of when."`
	ID            string  `key:"id" doc:"The column by which label.id finds a row's label."`
	Label         string  `key:"label" doc:"The column of labels. All other columns go to the model."`
}

// An Aggregate sums up some of an entity's events.
type Aggregate struct {
	Agg        string   `key:"agg" doc:"The aggregate, such as count, sum or since_last."`
	Of         string   `key:"of" doc:"The column to aggregate."`
	Where      string   `key:"where" doc:"An expression that picks the events."`
	Percentile *float64 `key:"percentile" doc:"For percentile: which, from 0 to 100."`
}

// A Scope says whose events an aggregate takes.
type Scope struct {
	SourceName string `key:"source" doc:"The source of the events. A feature needs it where there are several."`
	By         Key    `key:"by" doc:"The column or columns that an event shares with the row, or {ours: theirs} where the names differ. Default: the entity."`
}

// A Feature is an aggregate of the past, or an expression over other features.
type Feature struct {
	Scope
	Aggregate
	Over      Duration `key:"over,positive" doc:"Take only the events this recent."`
	Last      int      `key:"last,positive" doc:"Take only this many events: the newest that have a value."`
	Ago       Duration `key:"ago" doc:"The window ends this long before the cutoff."`
	Inclusive bool     `key:"inclusive" doc:"An event at the very end of the window counts, as in an as-of join."`
	Nulls     string   `key:"nulls" enum:"skip keep" doc:"For first and last: keep takes a null as a value, as an as-of join does. Default: skip."`
	AgeAt     string   `key:"age_at" enum:"cutoff request" doc:"For since_first and since_last: request measures to the moment of the answer. Default: cutoff, the served row's own."`
	In        Duration `key:"in,positive" doc:"For since_first and since_last: the unit. Default: 1s."`
	HalfLife  Duration `key:"half_life,positive" doc:"For decayed_sum: the time in which a value halves."`
	Expr      string   `key:"expr" doc:"In place of agg: an expression over other features and the row's own columns."`
	Own       bool     `key:"own" doc:"In a stored run: the feature came from your own code, given with --features."`
	Round     *int     `key:"round,signed" doc:"A count of decimals."`
	Default   *float64 `key:"default,signed" doc:"The value in place of NaN."`
}

// A Label comes from the log's future, the scored event, or a table.
type Label struct {
	Scope
	Aggregate
	Within Duration `key:"within,positive" doc:"How far past the cutoff the label looks."`
	Column string   `key:"column" doc:"The column that holds the label, in the log or in the table at path."`
	Source
	EntityColumns Columns  `key:"entity" doc:"The table's column or columns that join it by entity."`
	ID            string   `key:"id" doc:"The table's column that joins it to rows.id, or else to log.id."`
	Time          string   `key:"time" doc:"The table's column of when. With within, a match must fall that soon after the cutoff."`
	ArrivalTime   string   `key:"arrival_time" doc:"The column of when each label became known."`
	Unmatched     string   `key:"unmatched" enum:"negative skip" doc:"What a row with no label means."`
	Matures       Duration `key:"matures,positive" doc:"How long a label takes to be known. Younger rows are left out."`
	AsOf          Instant  `key:"as_of" doc:"When the labels were taken. Default: the end of the log."`
}

// A Model scores rows.
type Model struct {
	Kind  string `key:"kind,short,required" enum:"boosted formula scorer lightgbm xgboost" doc:"boosted is trained here; lightgbm and xgboost are saved models; scorer is your program, given with --scorer."`
	Score string `key:"score" doc:"For formula: an expression over features and inputs."`
	Path  string `key:"path" doc:"For lightgbm, the model's text file; for xgboost, its JSON file."`

	Missing    string            `key:"missing" doc:"For xgboost: the value that it was trained to take as missing, or nan."`
	Categories Ordered[[]string] `key:"categories" doc:"For xgboost, if its file lists none: each categorical input's categories in their order, or the word codes."`
}

// Saved reports whether the model is read from a file.
func (m *Model) Saved() bool { return m != nil && (m.Kind == "lightgbm" || m.Kind == "xgboost") }

// A Schedule is a set of cutoffs, and how they are served.
type Schedule struct {
	Train    *Cutoffs `key:"train" doc:"The cutoffs that a boosted model learns from."`
	Test     Cutoffs  `key:"test,required" doc:"The cutoffs that are judged."`
	Shift    Duration `key:"shift,signed" doc:"Moves all of these cutoffs."`
	Policies []string `key:"policies" doc:"The names of the policies to run here. Default: all."`
	Answer   string   `key:"answer" enum:"wait on_time" doc:"on_time serves the newest finished row at the cutoff. Default: wait, but on_time at events, with refresh or with a table of rows."`
	Refresh  Duration `key:"refresh,positive" doc:"Rows exist only at multiples of this, as from a tumbling or hopping job."`
	TrainOn  string   `key:"train_on" enum:"truth served" doc:"The features that the model learns from. Default: truth."`
	Pool     *bool    `key:"pool" doc:"Judge all test rows together, not cutoff by cutoff. Default: where cutoffs have few rows each."`
}

// Cutoffs are the moments at which rows are made.
type Cutoffs struct {
	At    string  `key:"at" enum:"events arrivals" doc:"Scores each event: when it happens, or when it arrives."`
	From  Instant `key:"from" doc:"The first cutoff."`
	To    Instant `key:"to" doc:"No cutoff is later."`
	Every Step    `key:"every" doc:"The step between cutoffs: a duration, or months such as 1mo."`
}
