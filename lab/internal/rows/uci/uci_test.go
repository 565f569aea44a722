package uci

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"

	"github.com/latelab/latelab/lab/eventlog"
)

var small = Checksum{Rows: 3, Total: 12*6.95 - 2*1.25 + 3*0.001}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// archive is shaped like the real one: two sheets, and ids that are numbers in
// some cells and text in others.
func archive(t *testing.T, name string) []byte {
	at := time.Date(2009, 12, 1, 7, 45, 0, 0, time.UTC)
	header := []any{"Invoice", "StockCode", "Description", "Quantity", "InvoiceDate", "Price", "Customer ID", "Country"}
	book := excelize.NewFile()
	for i, rows := range [][][]any{
		{header, {489434, 85048, "GLASS BALL", 12, at, 6.95, 13085, "France"}, {"C489449", "79323P", "?", -2, at, 1.25, 16321, "EIRE"}},
		{header, {536365, "M", nil, 3, at.AddDate(1, 0, 0), 0.001, nil, "France"}},
	} {
		sheet := fmt.Sprintf("Year %d-%d", 2009+i, 2010+i)
		_, err := book.NewSheet(sheet)
		check(t, err)
		for n, row := range rows {
			check(t, book.SetSheetRow(sheet, fmt.Sprint("A", n+1), &row))
		}
	}
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	w, err := z.Create(name)
	check(t, err)
	check(t, errors.Join(book.Write(w), z.Close()))
	return buf.Bytes()
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestFetchConvertsOnce(t *testing.T) {
	data, dir := archive(t, "online_retail_II.xlsx"), filepath.Join(t.TempDir(), "cache")
	var requests, last atomic.Int64
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.ServeContent(w, r, "data.zip", time.Time{}, bytes.NewReader(data))
	})
	var both sync.WaitGroup
	for range 2 {
		both.Go(func() {
			if _, err := small.Fetch(t.Context(), url, dir, func(done, total int64) { last.Store(done + total) }); err != nil {
				t.Error(err)
			}
		})
	}
	both.Wait()
	path, err := small.Fetch(t.Context(), url, dir, nil)
	check(t, err)
	if requests.Load() != 1 || last.Load() != int64(2*len(data)) {
		t.Errorf("%d requests, and progress ended at done + total = %d of %d bytes", requests.Load(), last.Load(), len(data))
	}
	var want []eventlog.Column
	for _, c := range columns {
		want = append(want, eventlog.Column{Name: c.Name})
	}
	var got []string
	check(t, scan(t.Context(), path, want, func(b *eventlog.Batch) error {
		for i := range b.Len() {
			row := ""
			for c := range want {
				if codes, values := b.Texts(c); codes[i] >= 0 {
					row += values[codes[i]]
				}
				row += "|"
			}
			got = append(got, row)
		}
		return nil
	}))
	if diff := cmp.Diff([]string{
		"489434|85048|GLASS BALL|12|2009-12-01T07:45:00Z|6.95|13085|France|",
		"C489449|79323P|?|-2|2009-12-01T07:45:00Z|1.25|16321|EIRE|",
		"536365|M||3|2010-12-01T07:45:00Z|0.001||France|",
	}, got); diff != "" {
		t.Error(diff)
	}

	check(t, os.Truncate(path, 100))
	_, err = small.Fetch(t.Context(), url, dir, nil)
	if check(t, err); requests.Load() != 2 {
		t.Error("a damaged copy in the cache was not fetched again")
	}
}

func TestFailedFetchLeavesNothing(t *testing.T) {
	data := archive(t, "a.xlsx")
	body := func(b []byte, length int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(length))
			_, _ = w.Write(b)
		}
	}
	other := archive(t, "a.txt")
	for _, c := range []struct {
		want    string
		sum     Checksum
		handler http.HandlerFunc
	}{
		{"answered 404", small, http.NotFound},
		{"cut off after 1000 bytes", small, body(data[:1000], len(data))},
		{"not a zip archive", small, body(data[:1000], 1000)},
		{"not a zip archive", small, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Sign in</html>") }},
		{"holds no workbook", small, body(other, len(other))},
		{"over 512 MiB", small, body(data, 1<<30)},
		{"it has 3 rows worth 80.903, not 4", Checksum{4, small.Total}, body(data, len(data))},
		{"not 3 worth 80.904", Checksum{3, small.Total + 0.001}, body(data, len(data))},
	} {
		dir := t.TempDir()
		_, err := c.sum.Fetch(t.Context(), serve(t, c.handler), dir, nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "--log") {
			t.Errorf("got %v, want %q and the way out", err, c.want)
		}
		if left, _ := filepath.Glob(filepath.Join(dir, "*")); len(left) != 1 || filepath.Ext(left[0]) != ".lock" {
			t.Errorf("%s: left %v", c.want, left)
		}
	}
}

func TestFetchStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := Fetch(ctx, url, t.TempDir(), nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
