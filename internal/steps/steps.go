// Package steps lets a benchmark watch a scheduler's loops one range at a time.
package steps

// Watcher is an executor that a scheduler never calls. Jobs then run as they do with
// jobs.Inline, but a For is cut as for all the workers, and its ranges take the
// workers' numbers in turn.
type Watcher interface {
	// Begin and End bracket a range. A range or a job may run loops of its own.
	Begin(r Range)
	End()
}

// Range is a range's number within its For, from 0.
type Range uint64
