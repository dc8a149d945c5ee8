// Package timeline times each range of a tick by itself, and replays them on any number
// of ideal cores. The replay is a simulation: it knows nothing of memory bandwidth, of
// contention, or of the time that a sleeping worker takes to wake.
package timeline

import (
	"path"
	"runtime"
	"strings"
	"time"

	"github.com/vicinity/vicinity/internal/steps"
	"github.com/vicinity/vicinity/jobs"
)

// Task is work for one core: stretches of time, each followed by a loop that it waits for.
type Task []Step

// Step is one such stretch. The last has no ranges.
type Step struct {
	Time   time.Duration
	Ranges []Task
	Phase  string // the function that runs the loop
}

// Recorder is an executor that runs all jobs on the goroutine that schedules them.
type Recorder struct {
	open []Task // the whole tick, and then the ranges that are running
	last time.Time
}

// Execute is never called. See [steps.Watcher].
func (*Recorder) Execute(jobs.Task) bool { return false }

// Record returns the task that fn amounts to.
func (r *Recorder) Record(fn func()) Task {
	r.open, r.last = []Task{{{}}}, time.Now()
	defer func() { r.open = nil }()
	fn()
	r.present().Time += time.Since(r.last)
	return r.open[0]
}

func (r *Recorder) present() *Step {
	t := r.open[len(r.open)-1]
	return &t[len(t)-1]
}

// Begin starts a range. The time since the loop's last range counts as this one's.
func (r *Recorder) Begin(i steps.Range) {
	if r.open == nil {
		return
	}
	elapsed := time.Since(r.last)
	if t := &r.open[len(r.open)-1]; i == 0 {
		s := r.present()
		s.Time, s.Phase, elapsed = s.Time+elapsed, r.phase(), 0
		*t = append(*t, Step{})
	}
	r.open = append(r.open, Task{{Time: elapsed}})
	r.last = time.Now()
}

// End ends a range.
func (r *Recorder) End() {
	if r.open == nil {
		return
	}
	r.present().Time += time.Since(r.last)
	done, outer := r.open[len(r.open)-1], r.open[len(r.open)-2]
	loop := &outer[len(outer)-2]
	loop.Ranges, r.open = append(loop.Ranges, done), r.open[:len(r.open)-1]
	r.last = time.Now()
}

// phase names the nearest caller that is more than a way to run loops.
func (r *Recorder) phase() string {
	var calls [32]uintptr
	frames := runtime.CallersFrames(calls[:runtime.Callers(3, calls[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		name, _, _ := strings.Cut(frame.Function, "[")
		name = strings.NewReplacer("(*", "", ")", "").Replace(path.Base(name))
		if pkg, _, _ := strings.Cut(name, "."); !strings.Contains(" jobs jobrun parallel eval ", " "+pkg+" ") {
			return name
		}
	}
	return "unknown"
}
