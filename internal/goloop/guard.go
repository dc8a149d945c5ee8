package goloop

import (
	"context"
	"fmt"
	"runtime/debug"
)

// Guard turns a panic in fn into an error. Left alone it would end the process
// with the status of bad usage, and with no word of how to repeat the run.
func Guard(fn func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = fmt.Errorf("panic: %v\n%s", v, debug.Stack())
		}
	}()
	return fn()
}

// Await returns what fn returns, or the error of ctx as soon as that ends. In
// that case fn runs on, so the process should be about to exit.
func Await[T any](ctx context.Context, fn func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = fn()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
