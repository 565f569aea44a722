// Package program runs the user's scorer, and trades Arrow IPC streams with it:
// one stream of rows on its standard input, and one of scores on its standard
// output, with a batch of scores for each batch of rows.
package program

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"github.com/latelab/latelab/internal/span"
	"github.com/latelab/latelab/internal/text"
)

// A Scorer is a program that starts when it is first asked for scores.
type Scorer struct {
	Command string        // run by the system's shell
	Timeout time.Duration // for each answer, and for the start

	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr tail
	rows   *ipc.Writer
	scores *ipc.Reader
	wait   func() error
	failed error
}

func (s *Scorer) start() (err error) {
	s.cmd = shell(s.Command)
	s.cmd.Stderr, s.cmd.WaitDelay = &s.stderr, time.Second
	if s.stdin, err = s.cmd.StdinPipe(); err != nil {
		return err
	}
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	s.stdout, s.wait = bufio.NewReader(stdout), sync.OnceValue(s.cmd.Wait)
	return s.cmd.Start()
}

// Score sends a batch of rows and returns their scores. Calls come one at a time.
func (s *Scorer) Score(ctx context.Context, rows arrow.Record) ([]float64, error) {
	if s.cmd == nil {
		if err := s.start(); err != nil {
			s.failed = fmt.Errorf("cannot start the scorer %q: %w", text.Program(s.Command), err)
		}
		s.rows = ipc.NewWriter(s.stdin, ipc.WithSchema(rows.Schema()))
	}
	if s.failed != nil {
		return nil, s.failed
	}
	ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, errSilent)
	defer cancel()
	defer context.AfterFunc(ctx, func() { kill(s.cmd) })()

	sent := make(chan error, 1)
	go func() { sent <- s.rows.Write(rows) }()
	scores, err := s.receive(int(rows.NumRows()))
	if err == nil {
		err = <-sent
	} else {
		defer func() { <-sent }()
	}
	if err != nil {
		s.failed = s.explain(cmp.Or(context.Cause(ctx), err))
	}
	return scores, s.failed
}

var errSilent = errors.New("silent")

// explain ends the program, and says what went wrong with what it last printed.
func (s *Scorer) explain(err error) error {
	ended := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if ended { // let it finish its last words
		defer time.AfterFunc(2*time.Second, func() { kill(s.cmd) }).Stop()
	} else {
		kill(s.cmd)
	}
	exit := s.wait()
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, errSilent):
		err = fmt.Errorf("gave no answer within %s: it must answer each batch as it comes and flush its output; if it is just slow, raise --scorer-timeout", span.Words(s.Timeout))
	case ended && exit != nil:
		err = fmt.Errorf("ended before it had answered (%w)", exit)
	case ended:
		err = errors.New("ended before it had answered: it must keep reading batches until its input closes")
	}
	return s.withLastWords(err)
}

func (s *Scorer) withLastWords(err error) error {
	if words := s.stderr.String(); words != "" {
		return fmt.Errorf("the scorer %q %w\nIts standard error ends:\n%s", text.Program(s.Command), err, text.WithoutArguments(words, s.Command))
	}
	return fmt.Errorf("the scorer %q %w", text.Program(s.Command), err)
}

func (s *Scorer) receive(rows int) (scores []float64, err error) {
	if s.scores == nil {
		if err := s.expectMessage(); err != nil {
			return nil, err
		}
		if s.scores, err = ipc.NewReader(s.stdout); err != nil {
			return nil, fmt.Errorf("did not write an Arrow IPC stream: %w", err)
		}
	}
	if err := s.expectMessage(); err != nil {
		return nil, err
	}
	if !s.scores.Next() {
		return nil, fmt.Errorf("broke off its Arrow stream: %w", cmp.Or(s.scores.Err(), io.EOF))
	}
	record, column := s.scores.Record(), 0
	switch named := record.Schema().FieldIndices("score"); {
	case len(named) > 0:
		column = named[0]
	case record.NumCols() != 1:
		return nil, fmt.Errorf("answered with %s: give one, or name one of them score", text.Plural(record.NumCols(), "column"))
	}
	if got := record.NumRows(); int(got) != rows {
		return nil, fmt.Errorf("answered %s with %s: it must give one batch for each batch, with a score for each row", text.Plural(rows, "row"), text.Plural(got, "score"))
	}
	return numbers(record.Column(column))
}

// expectMessage tells an Arrow message from text, whose letters would be taken for a length.
func (s *Scorer) expectMessage() error {
	start, err := s.stdout.Peek(4)
	if len(start) == 0 || bytes.Equal(start, []byte{0xff, 0xff, 0xff, 0xff}) {
		return err
	}
	start, _ = s.stdout.Peek(s.stdout.Buffered())
	start, _, _ = bytes.Cut(start, []byte{0xff})
	return fmt.Errorf("wrote %.60q where an Arrow IPC stream should be: print to standard error instead", text.WithoutArguments(string(start), s.Command))
}

func numbers(column arrow.Array) ([]float64, error) {
	var value func(int) float64
	switch c := column.(type) {
	case *array.Float64:
		value = c.Value
	case *array.Float32:
		value = func(i int) float64 { return float64(c.Value(i)) }
	case *array.Int64:
		value = func(i int) float64 { return float64(c.Value(i)) }
	case *array.Int32:
		value = func(i int) float64 { return float64(c.Value(i)) }
	default:
		return nil, fmt.Errorf("answered with scores of type %s: give float64", column.DataType())
	}
	scores := make([]float64, column.Len())
	for i := range scores {
		if scores[i] = math.NaN(); column.IsValid(i) {
			scores[i] = value(i)
		}
	}
	return scores, nil
}

// Close ends the stream of rows, and gives the program a moment to leave. It
// returns an error if the program fails then, since its scores may be wrong.
// One that only lingers is ended. Later calls do nothing.
func (s *Scorer) Close() error {
	if s.cmd == nil || s.failed != nil {
		return nil
	}
	s.failed = fmt.Errorf("the scorer %q has been stopped", text.Program(s.Command))
	patience := time.AfterFunc(5*time.Second, func() { kill(s.cmd) })
	// A program that has left already cannot take the end of the stream, and need not.
	_ = errors.Join(s.rows.Close(), s.stdin.Close())
	_, _ = io.Copy(io.Discard, s.stdout)
	exit, failed := errors.AsType[*exec.ExitError](s.wait())
	if leftByItself := patience.Stop(); !leftByItself || !failed {
		return nil
	}
	return s.withLastWords(fmt.Errorf("answered every batch, but then failed (%w), so its scores cannot be trusted", exit))
}

// A tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const most = 4096
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	if over := len(t.kept) - most; over > 0 { // from a word's start, as half a password would not be recognised
		t.kept = t.kept[over+max(0, bytes.IndexAny(t.kept[over:], " \n")):]
	}
	return len(p), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(strings.ReplaceAll(string(t.kept), "\r\n", "\n"))
}
