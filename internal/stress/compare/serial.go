package compare

import (
	"time"

	"github.com/vicinity/vicinity/jobs"
)

// serialTicks is how many ticks are recorded to find the serial share.
const serialTicks = 20

// serialShare returns the part of a side's work that more cores cannot speed
// up: the time in its steps when no range of a parallel loop is running, over
// that time plus the time of all the ranges.
func serialShare(sched *jobs.Scheduler, side *Side) (float64, error) {
	// One recording for all, or growing its lists would count as serial work.
	recording := sched.Record(1 << 20)
	defer recording.Stop()
	var steps [serialTicks]struct{ start, end time.Time }
	for i := range steps {
		if err := side.prepare(); err != nil {
			return 0, err
		}
		steps[i].start = time.Now()
		if _, err := side.work(); err != nil {
			return 0, err
		}
		steps[i].end = time.Now()
	}
	var serial, parallel time.Duration
	spans := recording.Spans()
	for _, step := range steps {
		n := 0
		for n < len(spans) && spans[n].Start.Before(step.end) {
			n++
		}
		idle, busy := uncovered(spans[:n], step.start, step.end)
		serial, parallel, spans = serial+idle, parallel+busy, spans[n:]
	}
	return float64(serial) / float64(max(1, serial+parallel)), nil
}

// uncovered returns the time between start and end that no range covers, and
// the ranges' total time. The spans are in the order of their starts.
func uncovered(spans []jobs.Span, start, end time.Time) (idle, busy time.Duration) {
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
