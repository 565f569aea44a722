package dataset

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow/go/v17/arrow"

	"github.com/latelab/latelab/internal/parallel"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/rows/uci"
	"github.com/latelab/latelab/lab/internal/study"
	"github.com/latelab/latelab/lab/synth"
	"github.com/latelab/latelab/results"
)

// An Opener opens the logs and tables that a study names.
type Opener struct {
	Study   *study.Study
	Records []arrow.Record // the log, in place of any file
	Stdin   io.Reader
	// Earlier, if not nil, is a run of the study. Each table is opened at the
	// snapshot that it read, and refused unless it is the same.
	Earlier *results.Run
	// Also lists more columns of a scored row to keep, each as its [KeyField].
	Also []string

	Memory   float64 // bytes, of what [memory.ForData] leaves
	TempDir  string
	Pool     *parallel.Pool
	Progress func(stage string, done, total int64)
}

// Open opens the file at a key of the study, such as log or rows. It makes or fetches a log that is built in.
func (o Opener) Open(ctx context.Context, key string, file study.Source) (*eventlog.Log, error) {
	place := slices.Index(o.Study.Logs().Names(), key)
	then, options := o.readEarlier(place, file), file.Options()
	options.Stdin, options.Jobs, options.Snapshot = o.Stdin, o.Pool.Size(), cmp.Or(then.Snapshot, options.Snapshot)
	options.Memory, options.TempDir = int64(readerShare*o.Memory), o.TempDir
	builtin := ""
	if place >= 0 {
		builtin = o.Study.Logs()[place].Value.Builtin
	}
	var (
		log *eventlog.Log
		err error
	)
	switch {
	case builtin != "":
		log, err = o.openBuiltin(ctx, *o.Study.Logs()[place].Value, options)
	case place == 0 && o.Records != nil:
		log, err = eventlog.FromRecords("the records", o.Records, options)
	case file.Path == nil && o.Study.Primary() == nil:
		return nil, o.Study.Errorf(key, "the key path is missing: name the file")
	case file.Path == nil:
		return nil, o.Study.Errorf(key, "the key path is missing: name the log there, or with --log")
	default:
		log, err = eventlog.Open(ctx, file.Path, options)
	}
	if err != nil && builtin == "" {
		err = o.Study.Errorf(key+".path", "%w", err)
	}
	if err != nil || then.SHA256 == "" {
		return log, err
	}
	now, err := identify(ctx, log, file)
	if err = cmp.Or(err, checkSame(now, then)); err != nil {
		_ = log.Close() // it was only read
		return nil, err
	}
	return log, nil
}

func (o Opener) openBuiltin(ctx context.Context, log study.Log, options eventlog.Options) (*eventlog.Log, error) {
	if log.Synthetic() {
		records, err := synth.Records(log.Builtin, synth.Options{})
		if err != nil {
			return nil, err
		}
		return eventlog.FromRecords(log.Builtin, records, options)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, fmt.Errorf("there is no cache folder to download the log into (%w): name a copy with --log", err)
	}
	path, err := uci.Fetch(ctx, uci.URL, filepath.Join(cache, "latelab"), func(done, total int64) { o.Progress("downloading", done, total) })
	if err != nil {
		return nil, err
	}
	return eventlog.Open(ctx, []string{path}, options)
}

// readEarlier returns what the earlier run says of a file, which is the log at a place, or a table if that is −1.
func (o Opener) readEarlier(place int, file study.Source) results.File {
	switch run := o.Earlier; {
	case run == nil:
	case place == 0:
		return run.Log.File
	case place > 0 && place < len(run.Sources):
		return run.Sources[place].Log.File
	default:
		if at := slices.IndexFunc(run.Tables, func(table results.File) bool { return table.Path == strings.Join(file.Path, ", ") }); at >= 0 {
			return run.Tables[at]
		}
	}
	return results.File{}
}

// checkSame refuses a file that is not the one that a run read.
func checkSame(now, then results.File) error {
	if now.SHA256 == then.SHA256 {
		return nil
	}
	return fmt.Errorf("%s is not the file that the run read: its SHA-256 begins %.12s, and the run's %.12s. Name the log that was read with --log, or run the study again",
		now.Path, now.SHA256, then.SHA256)
}

func identify(ctx context.Context, log *eventlog.Log, file study.Source) (results.File, error) {
	size, sum, err := log.Digest(ctx)
	return results.File{Path: cmp.Or(strings.Join(file.Path, ", "), log.Name()), Bytes: size, SHA256: sum, Snapshot: log.Snapshot()}, err
}
