package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	// leastRange is the fewest bytes that are worth a request.
	leastRange = 64 << 10
	mostAhead  = 4 << 20
	// mostKept bounds the ranges that a log keeps in memory. They are the first
	// that were read, mostly headers and footers, which every scan reads again.
	mostKept = 64 << 20
)

// An s3Version is an object with one ETag.
type s3Version struct {
	client *s3Client
	name   string // bucket/key
	size   int64
	etag   string

	mu   sync.Mutex
	kept []keptRange
}

type keptRange struct {
	at   int64
	data []byte
}

func (v *s3Version) open(ctx context.Context) (readerAtCloser, error) { return s3File{v, ctx}, nil }

type s3File struct {
	*s3Version
	ctx context.Context
}

func (s3File) Close() error { return nil }

func (f s3File) ReadAt(p []byte, at int64) (int, error) {
	wanted := p[:max(0, min(int64(len(p)), f.size-at))]
	if n := f.recall(wanted, at); n < len(wanted) {
		if err := f.load(wanted[n:], at+int64(n)); err != nil {
			return 0, err
		}
	}
	if len(wanted) < len(p) {
		return len(wanted), io.EOF
	}
	return len(p), nil
}

// recall fills the start of p from the kept ranges, as far as they reach.
func (v *s3Version) recall(p []byte, at int64) (n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for n < len(p) {
		next := at + int64(n)
		i := slices.IndexFunc(v.kept, func(r keptRange) bool { return r.at <= next && next < r.at+int64(len(r.data)) })
		if i < 0 {
			break
		}
		n += copy(p[n:], v.kept[i].data[next-v.kept[i].at:])
	}
	return n
}

// load fetches p, and keeps it if there is room. A short read of the file's end
// is widened, as the rest of a footer is sure to be read next.
func (f s3File) load(p []byte, at int64) error {
	if f.client.kept.Add(int64(len(p))) > mostKept {
		return f.fetch(p, at)
	}
	r := keptRange{at: at}
	if at+int64(len(p)) == f.size {
		r.at = min(at, max(0, f.size-leastRange))
		f.client.kept.Add(at - r.at)
	}
	r.data = make([]byte, at-r.at+int64(len(p)))
	if err := f.fetch(r.data, r.at); err != nil {
		return err
	}
	copy(p, r.data[at-r.at:])
	f.mu.Lock()
	defer f.mu.Unlock()
	f.kept = append(f.kept, r)
	return nil
}

var errBrokeOff = errors.New("the store's answer broke off")

// fetch tries again if an answer breaks off, as the SDK does only until one begins.
func (f s3File) fetch(p []byte, at int64) error {
	for attempt := 1; ; attempt++ {
		err := f.fetchOnce(p, at)
		if !errors.Is(err, errBrokeOff) || attempt >= f.client.sdk.Options().RetryMaxAttempts || f.ctx.Err() != nil {
			return cmp.Or(f.ctx.Err(), err)
		}
	}
}

func (f s3File) fetchOnce(p []byte, at int64) error {
	const slowest = 50 << 10 // bytes a second
	ctx, stop := context.WithCancel(f.ctx)
	defer stop()
	span := fmt.Sprintf("%d-%d", at, at+int64(len(p))-1)
	err := f.client.ask(f.name, func(bucket, key *string, region func(*s3.Options)) error {
		request := &s3.GetObjectInput{Bucket: bucket, Key: key, Range: new("bytes=" + span)}
		if f.etag != "" {
			request.IfMatch = new(`"` + f.etag + `"`)
		}
		answer, err := f.client.sdk.GetObject(ctx, request, region)
		if err != nil {
			return err
		}
		defer func() { _ = answer.Body.Close() }() // it was only read
		defer time.AfterFunc(time.Duration(20+len(p)/slowest)*time.Second, stop).Stop()
		if etag := strings.Trim(aws.ToString(answer.ETag), `"`); etag != f.etag && etag != "" && f.etag != "" {
			return ErrChanged // not every store heeds If-Match
		}
		if isWhole := answer.ContentRange == nil && at == 0; !isWhole && !strings.HasPrefix(aws.ToString(answer.ContentRange), "bytes "+span+"/") {
			return errors.New("the store did not send the range of bytes that was asked for")
		}
		if _, err := io.ReadFull(answer.Body, p); err != nil {
			return fmt.Errorf("%w (%v)", errBrokeOff, err) //nolint:errorlint // an io.EOF must not pass for the end of the file
		}
		return nil
	})
	if r, ok := errors.AsType[*refusal](err); ok {
		switch r.status {
		case http.StatusPreconditionFailed, http.StatusNotFound, http.StatusRequestedRangeNotSatisfiable:
			return ErrChanged
		}
	}
	return err
}

// A readAhead reads in ever larger steps, so that a look at the first rows
// costs few bytes and a whole scan few requests.
type readAhead struct {
	r    io.Reader
	buf  []byte
	left []byte
	err  error
}

func (a *readAhead) Read(p []byte) (int, error) {
	if len(a.left) == 0 && a.err == nil {
		if len(a.buf) < mostAhead {
			a.buf = make([]byte, min(mostAhead, max(leastRange, len(p), 2*len(a.buf))))
		}
		var n int
		n, a.err = a.r.Read(a.buf)
		a.left = a.buf[:n]
	}
	if len(a.left) == 0 {
		return 0, a.err
	}
	n := copy(p, a.left)
	a.left = a.left[n:]
	return n, nil
}
