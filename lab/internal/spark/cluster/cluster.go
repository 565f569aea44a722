// Package cluster lets the steps of a study run in other processes.
//
// A step runs once for each part of a set. It reads the messages that earlier steps
// sent to that part, and sends messages of its own: to parts, or to the driver. A
// [Cluster] moves the messages, and schedules and retries the work, with no knowledge
// of what they say. Every step sends the same messages each time that it runs.
package cluster

import (
	"context"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/pieces"
)

// A Set names what a cluster holds in parts: the rows of a log, or parcels.
type Set int

// Driver is the address of the process that runs the study.
const Driver = -1

// A Parcel is some bytes on their way to a part, or to the driver.
type Parcel struct {
	// To is any negative number for the driver. Parcels with the same one must all come
	// from one try of their task; those with different ones may be fetched apart.
	To   int
	Data []byte
}

// A Cluster holds sets and works on them. Only Cores, Frame, Open and Collect wait for any work.
type Cluster interface {
	// Cores returns how many tasks can run at once.
	Cores(ctx context.Context) (int, error)
	// Frame returns the first rows of the table that stands for the log at a key of the study, or nil if none does.
	Frame(ctx context.Context, key string) ([]arrow.Record, error)
	// Open returns the rows of a log, and the stretches that they make up. The first
	// column of a row is the id of its stretch. A line of text is a row of one more column.
	Open(ctx context.Context, key string, plan pieces.Plan) (Set, []Stretch, error)

	// Map runs [Work] on each part of some sets that have equally many.
	Map(ctx context.Context, task []byte, in []Set) (Set, error)
	// Keep has a set made only once, however often it is used, until Drop.
	Keep(ctx context.Context, s Set) error
	Drop(ctx context.Context, s Set) error
	// Shuffle takes a set's parcels to the parts that they are for.
	Shuffle(ctx context.Context, s Set, parts int) (Set, error)
	// Scatter is Shuffle for parcels of the driver's own.
	Scatter(ctx context.Context, parcels []Parcel, parts int) (Set, error)
	// Collect shows each the parcels of a set that are for the driver, in any order.
	Collect(ctx context.Context, s Set, each func(data []byte) error) error
}

// A Stretch is rows that follow each other in a log, and lie in one part of its set.
type Stretch struct {
	ID    int64  `json:"id"`
	File  string `json:"file"`  // a URL; empty if the rows come from no file
	Start int64  `json:"start"` // in the file, in bytes
	Part  int    `json:"part"`
	Rows  int64  `json:"rows"`
	Blank int64  `json:"blank"` // those of them that are blank lines
}
