package main

import (
	"context"
	"fmt"
	"time"
)

// watchedRate paces what is only there to be watched, in ticks a second.
const watchedRate = 30

// period returns the time from one tick to the next at a --rate.
func period(rate float64) (time.Duration, error) {
	const least, most = 0.01, 1_000_000
	if !(rate >= least && rate <= most) {
		return 0, fmt.Errorf("--rate must be from %v to %d ticks a second, not %v", least, most, rate)
	}
	return time.Duration(float64(time.Second) / rate), nil
}

// pacer returns a function that sleeps until the next tick is due, or for the time that
// is left. Sleeps overshoot, so it keeps to a schedule, but it does not make up for a stall.
func pacer(ctx context.Context, period time.Duration) func(left time.Duration) {
	const mostBehind = 20 * time.Millisecond
	var due time.Time
	return func(left time.Duration) {
		if time.Since(due) > period+mostBehind {
			due = time.Now()
		}
		due = due.Add(period)
		select {
		case <-time.After(min(time.Until(due), left)):
		case <-ctx.Done():
		}
	}
}
