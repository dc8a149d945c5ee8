package jobrun

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/internal/freelist"
	"github.com/vicinity/vicinity/internal/stall"
	"github.com/vicinity/vicinity/jobs"
)

// Calls carries arguments to the jobs of one function, without a new closure for
// each. After Init it is safe for concurrent use.
type Calls[A any] struct {
	fn    func(A) error
	spare freelist.List[call[A]]
}

type call[A any] struct {
	arg A
	run func() error
}

// Init sets the function.
func (c *Calls[A]) Init(hook *stall.Hook, fn func(A) error) { c.fn, c.spare.Hook = fn, hook }

// Bind returns the body of a job that passes arg. It may be run at most once.
func (c *Calls[A]) Bind(arg A) func() error {
	b := c.spare.Get()
	if b == nil {
		b = c.newCall()
	}
	b.arg = arg
	return b.run
}

func (c *Calls[A]) newCall() *call[A] {
	b := new(call[A])
	b.run = func() error {
		arg := b.arg
		c.spare.Put(b)
		reserveStack(-1)
		return c.fn(arg)
	}
	return b
}

// reserveStack grows the goroutine's stack in one step, while few frames are on it.
// A waiter runs jobs on a new goroutine, and in a small world the copies of a deep
// stack would be a tenth of the tick. Given a negative number, it touches no memory.
//
//go:noinline
func reserveStack(i int) byte {
	if i < 0 {
		return 0
	}
	var room [10 << 10]byte
	room[i%len(room)] = 1
	return room[i/2%len(room)]
}

// Skipped returns the error of a job that was ordered after prior and runs only to tidy
// up, or nil if prior succeeded.
func Skipped(prior jobs.Handle) error {
	err := prior.Err()
	if err == nil || errors.Is(err, jobs.ErrSkipped) {
		return err
	}
	return fmt.Errorf("%w: %w", jobs.ErrSkipped, err)
}
