package compare

import (
	"slices"
	"time"

	"github.com/vicinity/vicinity/jobs"
)

// serialTicks is how many ticks are recorded to find the serial share.
const serialTicks = 20

// serialShare returns the part of a side's work that more cores cannot speed
// up: the time in its steps when no range of a parallel loop is running, over
// that time plus the time of all the ranges.
func serialShare(sched *jobs.Scheduler, side *Side) (float64, error) {
	var serial, parallel time.Duration
	for range serialTicks {
		if err := side.prepare(); err != nil {
			return 0, err
		}
		recording := sched.Record(1 << 16)
		start := time.Now()
		_, err := side.work()
		end := time.Now()
		if recording.Stop(); err != nil {
			return 0, err
		}
		idle, busy := uncovered(recording.Spans(), start, end)
		serial, parallel = serial+idle, parallel+busy
	}
	return float64(serial) / float64(max(1, serial+parallel)), nil
}

// uncovered returns the time between start and end that no range covers, and
// the ranges' total time.
func uncovered(spans []jobs.Span, start, end time.Time) (idle, busy time.Duration) {
	slices.SortFunc(spans, func(a, b jobs.Span) int { return a.Start.Compare(b.Start) })
	for _, s := range spans {
		if s.Hi == 0 {
			continue // a single job, serial except for the loops that it waits for
		}
		idle, busy = idle+max(0, s.Start.Sub(start)), busy+s.End.Sub(s.Start)
		if s.End.After(start) {
			start = s.End
		}
	}
	return idle + max(0, end.Sub(start)), busy
}
