// Package spark makes Apache Spark a [cluster.Cluster].
//
// driver.py holds the Spark session, and does what it is asked through two pipes. Either
// spark-submit starts it, or the Python package runs it in the user's own session.
// A request and a reply are each some frames of data, an empty frame, and a frame of
// JSON. A frame is its length in four bytes, and then its bytes.
package spark

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/latelab/latelab/internal/pieces"
	"github.com/latelab/latelab/lab/internal/spark/cluster"
)

// A Session is Spark, which starts when it is first needed. It serves one goroutine, and must be closed.
type Session struct {
	master, tempDir string
	binary          string   // for the executors
	logs            []string // the keys of the study's
	link            *link
}

// New returns a session with a master, for the logs at some keys of a study.
// The master "session" is that of the Python program that started this one.
func New(master, tempDir string, logs []string) (*Session, error) {
	self, err := os.Executable()
	s := &Session{master: master, tempDir: tempDir, logs: logs, binary: cmp.Or(os.Getenv("LATELAB_EXECUTOR_BINARY"), self)}
	if _, statErr := os.Stat(s.binary); err != nil || statErr != nil {
		return nil, fmt.Errorf("there is no binary to send to Spark's executors: %w", cmp.Or(err, statErr))
	}
	return s, nil
}

// Close ends Spark, if this session started it.
func (s *Session) Close() {
	if s.link != nil {
		s.link.close()
	}
}

type request struct {
	Do      string        `json:"do"`
	Binary  string        `json:"binary"`
	Key     string        `json:"key"`
	Logs    []string      `json:"logs"`
	Format  string        `json:"format"`
	Files   []string      `json:"files"`
	Columns []string      `json:"columns"`
	Sets    []cluster.Set `json:"sets"`
	Parts   int           `json:"parts"`
}

type reply struct {
	Error     string            `json:"error"`
	Set       cluster.Set       `json:"set"`
	Cores     int               `json:"cores"`
	Stretches []cluster.Stretch `json:"stretches"`
}

// call sends a request with some data, and shows each the data of the reply.
func (s *Session) call(ctx context.Context, r request, data [][]byte, each func([]byte) error) (reply, error) {
	if s.link == nil {
		var err error
		if s.link, err = connect(s.master, s.tempDir); err != nil {
			return reply{}, err
		}
	}
	r.Binary, r.Logs = s.binary, s.logs
	var (
		answer reply
		done   = make(chan error, 1)
	)
	go func() { // as on some systems, closing a pipe does not end a wait on it
		var err error
		answer, err = exchange(s.link, r, data, each)
		done <- err
	}()
	select {
	case <-ctx.Done():
		s.link.cut()
		return reply{}, ctx.Err()
	case <-s.link.ended:
		return reply{}, s.link.why()
	case err := <-done:
		if errors.As(err, new(linkError)) {
			err = s.link.why()
		} else if err == nil && answer.Error != "" {
			err = errors.New(answer.Error)
		}
		return answer, err
	}
}

// A linkError says that the other end has gone.
type linkError struct{ error }

func exchange(l *link, r request, data [][]byte, each func([]byte) error) (answer reply, err error) {
	encoded, err := json.Marshal(r)
	if err != nil {
		return answer, err
	}
	w := bufio.NewWriter(l.requests)
	for _, frame := range append(data, nil, encoded) {
		_, _ = w.Write(binary.LittleEndian.AppendUint32(nil, uint32(len(frame)))) // Flush has the error
		_, _ = w.Write(frame)
	}
	if err := w.Flush(); err != nil {
		return answer, linkError{err}
	}
	for ended := false; ; {
		frame, err := readFrame(l.replies)
		switch {
		case err != nil:
			return answer, linkError{err}
		case ended:
			return answer, json.Unmarshal(frame, &answer)
		case len(frame) == 0:
			ended = true
		default:
			if err := each(frame); err != nil {
				l.cut() // the rest of the reply is never read
				return answer, err
			}
		}
	}
}

func readFrame(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.LittleEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(r, frame)
	return frame, err
}

func (s *Session) newSet(ctx context.Context, r request, data ...[]byte) (cluster.Set, error) {
	answer, err := s.call(ctx, r, data, nil)
	return answer.Set, err
}

// Cores implements [cluster.Cluster].
func (s *Session) Cores(ctx context.Context) (int, error) {
	answer, err := s.call(ctx, request{Do: "cores"}, nil, nil)
	return max(answer.Cores, 1), err
}

// Frame implements [cluster.Cluster].
func (s *Session) Frame(ctx context.Context, key string) (head []arrow.Record, err error) {
	if s.master != ownSession {
		return nil, nil
	}
	_, err = s.call(ctx, request{Do: "frame", Key: key}, nil, func(stream []byte) error {
		r, err := ipc.NewReader(bytes.NewReader(stream))
		if err != nil {
			return err
		}
		for r.Next() {
			r.Record().Retain()
			head = append(head, r.Record())
		}
		return r.Err()
	})
	return head, err
}

// Open implements [cluster.Cluster].
func (s *Session) Open(ctx context.Context, key string, plan pieces.Plan) (cluster.Set, []cluster.Stretch, error) {
	answer, err := s.call(ctx, request{Do: "open", Key: key, Format: plan.Format, Files: plan.Files, Columns: plan.Columns}, nil, nil)
	return answer.Set, answer.Stretches, err
}

// Map implements [cluster.Cluster].
func (s *Session) Map(ctx context.Context, task []byte, in []cluster.Set) (cluster.Set, error) {
	return s.newSet(ctx, request{Do: "map", Sets: in}, task)
}

// Keep implements [cluster.Cluster].
func (s *Session) Keep(ctx context.Context, set cluster.Set) error {
	_, err := s.call(ctx, request{Do: "keep", Sets: []cluster.Set{set}}, nil, nil)
	return err
}

// Drop implements [cluster.Cluster].
func (s *Session) Drop(ctx context.Context, set cluster.Set) error {
	_, err := s.call(ctx, request{Do: "drop", Sets: []cluster.Set{set}}, nil, nil)
	return err
}

// Shuffle implements [cluster.Cluster].
func (s *Session) Shuffle(ctx context.Context, set cluster.Set, parts int) (cluster.Set, error) {
	return s.newSet(ctx, request{Do: "shuffle", Sets: []cluster.Set{set}, Parts: parts})
}

// Scatter implements [cluster.Cluster].
func (s *Session) Scatter(ctx context.Context, parcels []cluster.Parcel, parts int) (cluster.Set, error) {
	data := make([][]byte, len(parcels))
	for k, p := range parcels {
		data[k] = binary.LittleEndian.AppendUint32(p.Data, uint32(p.To))
	}
	return s.newSet(ctx, request{Do: "scatter", Parts: parts}, data...)
}

// Collect implements [cluster.Cluster].
func (s *Session) Collect(ctx context.Context, set cluster.Set, each func([]byte) error) error {
	_, err := s.call(ctx, request{Do: "collect", Sets: []cluster.Set{set}}, nil, each)
	return err
}
