// Package uci fetches the Online Retail II workbook of the UCI Machine
// Learning Repository, checks it, and keeps it as Parquet.
package uci

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/latelab/latelab/internal/folder"
	"github.com/latelab/latelab/internal/text"
	"github.com/latelab/latelab/lab/eventlog"
	"github.com/latelab/latelab/lab/internal/table"
)

// URL is where the data is published: a zip of about 46 MB.
const URL = "https://archive.ics.uci.edu/static/public/502/online+retail+ii.zip"

// A Checksum identifies the data, for which no hash is published.
type Checksum struct {
	Rows  int64
	Total float64 // of Quantity × Price
}

// Fetch returns the path of the data as Parquet in cacheDir, downloading it
// from url unless it is there. Progress, which may be nil, is told of the bytes
// downloaded and their total, or 0 if that is unknown.
func Fetch(ctx context.Context, url, cacheDir string, progress func(done, total int64)) (parquetPath string, err error) {
	return Checksum{Rows: 1_067_371, Total: 19_287_250.568}.Fetch(ctx, url, cacheDir, progress)
}

// Fetch is the package's Fetch, for data with this checksum.
func (want Checksum) Fetch(ctx context.Context, url, cacheDir string, progress func(done, total int64)) (string, error) {
	cached := filepath.Join(cacheDir, "online_retail_ii.parquet")
	if want.check(ctx, cached) == nil {
		return cached, nil
	}
	if err := os.MkdirAll(cacheDir, 0o777); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(cacheDir, "download.lock"))
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }() // the lock ends with the process anyway
	if want.check(ctx, cached) == nil { // another process held the lock
		return cached, nil
	}
	if err := want.fetch(ctx, url, cached, progress); err != nil {
		return "", fmt.Errorf("cannot get the retail data from %s: %w; try again, or download and unzip it yourself and name the workbook with --log", url, err)
	}
	return cached, nil
}

func (want Checksum) fetch(ctx context.Context, url, cached string, progress func(done, total int64)) (err error) {
	// Under the lock, anything here was left by a process that was killed.
	scratch := filepath.Join(filepath.Dir(cached), "download")
	if err := errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o777)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	archive, workbook, converted := filepath.Join(scratch, "data.zip"), filepath.Join(scratch, "data.xlsx"), filepath.Join(scratch, "data.parquet")
	if err := folder.WriteFile(archive, func(w io.Writer) error { return download(ctx, w, url, progress) }); err != nil {
		return err
	}
	if err := folder.WriteFile(workbook, func(w io.Writer) error { return unzip(w, archive) }); err != nil {
		return err
	}
	if err := folder.WriteFile(converted, func(w io.Writer) error { return convert(ctx, w, workbook) }); err != nil {
		return err
	}
	if err := want.check(ctx, converted); err != nil {
		return err
	}
	return os.Rename(converted, cached)
}

// unzip copies out the archive's workbook.
func unzip(w io.Writer, archive string) (err error) {
	r, err := zip.OpenReader(archive)
	if err != nil {
		return fmt.Errorf("what came is cut off, or is not a zip archive (%w)", err)
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	for _, f := range r.File {
		if !strings.EqualFold(path.Ext(f.Name), ".xlsx") || strings.HasPrefix(path.Base(f.Name), ".") {
			continue
		}
		if f.UncompressedSize64 > maxSize {
			return errTooLarge
		}
		workbook, err := f.Open()
		if err != nil {
			return err
		}
		_, err = io.Copy(w, workbook)
		return errors.Join(err, workbook.Close())
	}
	return errors.New("the archive holds no workbook")
}

var columns = []table.Column{
	{Name: "Invoice"}, {Name: "StockCode"}, {Name: "Description"}, {Name: "Quantity", Kind: table.Int},
	{Name: "InvoiceDate", Kind: table.Time}, {Name: "Price", Kind: table.Number}, {Name: "Customer ID", Kind: table.Int}, {Name: "Country"},
}

// convert writes the workbook's sheets, one after the other, as Parquet.
func convert(ctx context.Context, w io.Writer, workbook string) error {
	out, err := table.NewWriter(w, "parquet", columns)
	if err != nil {
		return err
	}
	kinds := map[table.Kind]eventlog.Kind{table.Text: eventlog.Text, table.Int: eventlog.Number, table.Number: eventlog.Number, table.Time: eventlog.Time}
	var want []eventlog.Column
	for _, c := range columns {
		want = append(want, eventlog.Column{Name: c.Name, Kind: kinds[c.Kind]})
	}
	err = scan(ctx, workbook, want, func(b *eventlog.Batch) error {
		for i := range b.Len() {
			for c := range columns {
				copyCell(out, b, c, i)
			}
			if err := out.EndRow(); err != nil {
				return err
			}
		}
		return nil
	})
	return errors.Join(err, out.Close())
}

func copyCell(out *table.Writer, b *eventlog.Batch, c, i int) {
	switch codes, values := b.Texts(c); {
	case columns[c].Kind == table.Time:
		out.Time(b.Times(c)[i])
	case columns[c].Kind == table.Number:
		out.Number(b.Numbers(c)[i])
	case columns[c].Kind == table.Int && !math.IsNaN(b.Numbers(c)[i]):
		out.Int(int64(b.Numbers(c)[i]))
	case columns[c].Kind == table.Text && codes[i] >= 0:
		out.Text(values[codes[i]])
	default:
		out.Null()
	}
}

// check reads a file through, and compares it with the checksum.
func (want Checksum) check(ctx context.Context, file string) error {
	var got Checksum
	err := scan(ctx, file, []eventlog.Column{{Name: "Quantity", Kind: eventlog.Number}, {Name: "Price", Kind: eventlog.Number}}, func(b *eventlog.Batch) error {
		got.Rows += int64(b.Len())
		for i, quantity := range b.Numbers(0) {
			got.Total += quantity * b.Numbers(1)[i]
		}
		return nil
	})
	// Prices have three decimals, so a changed one moves the total by 0.001 or more.
	if err == nil && (got.Rows != want.Rows || !(math.Abs(got.Total-want.Total) < 0.0005)) {
		err = fmt.Errorf("it is not the published data: it has %s worth %.3f, not %s worth %.3f", text.Plural(got.Rows, "row"), got.Total, text.Count(want.Rows), want.Total)
	}
	return err
}

func scan(ctx context.Context, file string, want []eventlog.Column, each func(*eventlog.Batch) error) error {
	log, err := eventlog.Open(ctx, []string{file}, eventlog.Options{})
	if err != nil {
		return err
	}
	_, err = log.Scan(ctx, want, each)
	return errors.Join(err, log.Close())
}
