package uci

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	maxSize    = 512 << 20
	maxSilence = time.Minute
)

var (
	errTooLarge = fmt.Errorf("it is over %d MiB, far more than the published data", maxSize>>20)
	errSilent   = errors.New("the server sent nothing for a minute")
)

// download copies what url serves to w. It allows a slow line any time, but
// gives up on a silent one.
func download(ctx context.Context, w io.Writer, url string, progress func(done, total int64)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	silence := time.AfterFunc(maxSilence, func() { stop(errSilent) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return cmp.Or(context.Cause(ctx), errors.Unwrap(err), err)
	}
	defer func() { _ = response.Body.Close() }() // only read
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %s", response.Status)
	}
	buf, done := make([]byte, 64<<10), int64(0)
	for {
		n, readErr := response.Body.Read(buf)
		silence.Reset(maxSilence)
		if done += int64(n); max(done, response.ContentLength) > maxSize {
			return errTooLarge
		}
		if _, err := w.Write(buf[:n]); err != nil {
			return err
		}
		if progress != nil {
			progress(done, max(0, response.ContentLength))
		}
		if readErr == io.EOF {
			return nil
		} else if readErr != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("the download was cut off after %d bytes (%w)", done, readErr))
		}
	}
}
