// Package parallel runs loops on a bounded number of cores. Loops may nest:
// an inner one borrows whatever cores the outer one has left idle.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// A Pool is a number of cores to share. The nil Pool is the caller's core alone.
type Pool struct{ idle chan struct{} }

// New returns a pool of jobs cores, or of all of them if jobs is 0.
func New(jobs int) *Pool {
	if jobs <= 0 {
		jobs = runtime.GOMAXPROCS(0)
	}
	p := &Pool{idle: make(chan struct{}, jobs)}
	for range jobs - 1 {
		p.idle <- struct{}{}
	}
	return p
}

// Size returns the number of cores in the pool.
func (p *Pool) Size() int {
	if p == nil {
		return 1
	}
	return cap(p.idle)
}

// Each calls do(0) … do(n−1), starting them in order, and waits for them. It
// starts no more after one has failed or ctx has ended, and returns the error
// of the lowest index. A panic in do is returned as an error.
func (p *Pool) Each(ctx context.Context, n int, do func(i int) error) error {
	l := &loop{pool: p, n: n, do: do, failedAt: n}
	l.work(ctx)
	if l.borrowed.Load() {
		p.idle <- struct{}{} // lend this core while waiting
		l.helpers.Wait()
		<-p.idle
	}
	return l.err
}

type loop struct {
	pool     *Pool
	n        int
	do       func(int) error
	next     atomic.Int64
	borrowed atomic.Bool
	helpers  sync.WaitGroup

	mu       sync.Mutex
	failedAt int
	err      error
}

func (l *loop) work(ctx context.Context) {
	for {
		i := int(l.next.Add(1)) - 1
		if i >= l.n {
			return
		}
		if i+1 < l.n && l.pool != nil {
			l.recruit(ctx)
		}
		if err := l.call(ctx, i); err != nil {
			l.next.Store(int64(l.n))
			l.mu.Lock()
			if i < l.failedAt {
				l.failedAt, l.err = i, err
			}
			l.mu.Unlock()
		}
	}
}

func (l *loop) recruit(ctx context.Context) {
	select {
	case <-l.pool.idle:
		l.borrowed.Store(true)
		l.helpers.Go(func() {
			l.work(ctx)
			l.pool.idle <- struct{}{}
		})
	default:
	}
}

func (l *loop) call(ctx context.Context, i int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return Safely(l.do, i)
}

// Safely calls do, and returns its panic as an error. Every goroutine but the main one needs that.
func Safely[T any](do func(T) error, arg T) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error: %v", r)
		}
	}()
	return do(arg)
}
