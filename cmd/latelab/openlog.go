package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/temp"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/recorder"
)

// openLog opens a log, which is closed when the command ends. A topic that is named
// as kafka://HOST:PORT/TOPIC is first copied to a temporary file, as record would.
func (a *app) openLog(ctx context.Context, paths []string, o eventlog.Options, span eventlog.Selection, tempDir string) (*eventlog.Log, error) {
	if tempDir != "" {
		if err := temp.Check(tempDir); err != nil {
			return nil, err
		}
	}
	paths = slices.Clone(paths)
	for i, address := range paths {
		if strings.HasPrefix(address, "kafka://") {
			var err error
			if paths[i], err = a.copyTopic(ctx, recorder.Options{Topic: address, From: span.From, To: span.To, TempDir: tempDir}); err != nil {
				return nil, err
			}
		}
	}
	o.Stdin, o.TempDir, o.TimeZone = a.stdin, tempDir, cmp.Or(o.TimeZone, time.UTC)
	log, err := eventlog.Open(ctx, paths, o)
	if err == nil {
		a.cleanUps = append(a.cleanUps, log.Close)
	}
	return log, err
}

func (a *app) copyTopic(ctx context.Context, o recorder.Options) (file string, err error) {
	if err := o.Validate(); err != nil {
		return "", usageError{err}
	}
	dir, err := os.MkdirTemp(o.TempDir, "latelab-")
	if err != nil {
		return "", err
	}
	a.cleanUps = append(a.cleanUps, func() error { return os.RemoveAll(dir) })
	bar := a.progress()
	defer bar.clear()
	o.Progress = func(done, total int64) { bar.update("copying the topic", done, total) }
	file = filepath.Join(dir, path.Base(o.Topic)+".parquet")
	return file, folder.WriteFile(file, func(w io.Writer) error {
		_, err := recorder.Run(ctx, w, o)
		return err
	})
}
