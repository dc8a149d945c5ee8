package timeline

import (
	"cmp"
	"slices"
	"time"
)

// Share is one phase's part of the critical path.
type Share struct {
	Phase  string
	Loops  time.Duration // in its ranges
	Serial time.Duration // in the work that leads up to them
}

// stretch is one step of a task as the replay runs it.
type stretch struct {
	task   Task     // from that step on
	parent *stretch // whose loop the task is a range of
	left   int      // ranges of its own loop that have not ended

	end   time.Duration
	after *stretch // whose end let it start
}

// Replay returns how long t takes on so many cores, and where that time goes. A core
// that is free takes the oldest range that is ready, and waiting for a loop takes no core.
func (t Task) Replay(cores int) (took time.Duration, path []Share) {
	ready, running := []*stretch{{task: t}}, []*stretch(nil)
	var last *stretch
	for len(ready)+len(running) > 0 {
		for ; len(ready) > 0 && len(running) < cores; ready = ready[1:] {
			s := ready[0]
			s.end, s.after, running = took+s.task[0].Time, last, append(running, s)
		}
		last = slices.MinFunc(running, func(a, b *stretch) int { return cmp.Compare(a.end, b.end) })
		took, running = last.end, slices.DeleteFunc(running, func(s *stretch) bool { return s == last })
		for _, r := range last.task[0].Ranges {
			ready, last.left = append(ready, &stretch{task: r, parent: last}), last.left+1
		}
		if p := last.parent; len(last.task) == 1 && p != nil {
			if p.left--; p.left == 0 { // the core that ends a loop goes on from it
				ready = slices.Insert(ready, 0, &stretch{task: p.task[1:], parent: p.parent})
			}
		}
	}
	return took, criticalPath(last)
}

func criticalPath(last *stretch) (path []Share) {
	var chain []*stretch
	for s := last; s != nil; s = s.after {
		chain = append(chain, s)
	}
	for _, s := range slices.Backward(chain) {
		step, phase := &s.task[0], s.task[0].Phase
		if len(s.task) == 1 {
			if phase = "the end"; s.parent != nil {
				phase = s.parent.task[0].Phase
			}
		}
		i := slices.IndexFunc(path, func(p Share) bool { return p.Phase == phase })
		if i < 0 {
			i, path = len(path), append(path, Share{Phase: phase})
		}
		if len(s.task) == 1 && s.parent != nil {
			path[i].Loops += step.Time
		} else {
			path[i].Serial += step.Time
		}
	}
	return path
}
