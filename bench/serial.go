package bench

import (
	"slices"
	"time"

	"github.com/vicinity/vicinity/jobs"
)

const (
	serialTicks = 20   // recorded to find the serial share
	spansKept   = 2048 // for each worker: several ticks' worth
)

// serialShare returns the part of a side's work that more cores cannot speed
// up: the time in its steps when no range of a parallel loop is running, over
// that time plus the time of all the ranges.
func serialShare(sched *jobs.Scheduler, side *Side) (float64, error) {
	// Growing the recording would count as serial work, so the first ticks fill it.
	recording := sched.Record(spansKept * sched.Workers())
	defer recording.Stop()
	var serial, parallel time.Duration
	for tick := range 2 * serialTicks {
		if err := side.prepare(); err != nil {
			return 0, err
		}
		start := time.Now()
		if _, err := side.work(); err != nil {
			return 0, err
		}
		if end := time.Now(); tick >= serialTicks {
			spans := slices.DeleteFunc(recording.Spans(), func(s jobs.Span) bool { return s.Start.Before(start) })
			idle, busy := uncovered(spans, start, end)
			serial, parallel = serial+idle, parallel+busy
		}
	}
	return float64(serial) / float64(max(1, serial+parallel)), nil
}

// uncovered returns the time between start and end that no range covers, and
// the ranges' total time. The spans are in the order of their starts.
func uncovered(spans []jobs.Span, start, end time.Time) (idle, busy time.Duration) {
	// A single job is serial except for the loops that it waits for, and so is a loop of one range.
	spans = slices.DeleteFunc(spans, func(s jobs.Span) bool { return s.Hi == 0 })
	whole := func(i int) bool { return i == len(spans) || spans[i].Lo == 0 }
	for i, s := range spans {
		if whole(i) && whole(i+1) {
			continue
		}
		idle, busy = idle+max(0, s.Start.Sub(start)), busy+s.End.Sub(s.Start)
		if s.End.After(start) {
			start = s.End
		}
	}
	return idle + max(0, end.Sub(start)), busy
}
