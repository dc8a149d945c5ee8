package zones

import (
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// sideBySideLeast is the number of writes from which a layer is worth a worker of its own.
const sideBySideLeast = 512

// layerSteps is the layers that a fence has writes for. They share nothing, so they are
// stepped side by side, and one's serial stretches overlap another's loops.
type layerSteps struct {
	list   []layerStep
	large  int
	last   bool // these writes are the last before a cut
	runner *jobrun.Runner
	body   func(lo, hi, worker int) // stepRange, bound once to spare an allocation
}

type layerStep struct {
	layer    *Layer
	chunks   write.Chunks
	writes   int
	refusals []write.Refusal
}

func (s *layerSteps) add(l *Layer, chunks write.Chunks) {
	if len(chunks) == 0 {
		l.tree.Idle()
		return
	}
	writes := chunks.Summarize().Writes
	l.busy.Store(writes >= store.StreamLeast)
	if s.list = append(s.list, layerStep{layer: l, chunks: chunks, writes: writes}); writes >= sideBySideLeast {
		s.large++
	}
}

// run applies the writes, and adds them to a report in the order of the layers.
func (s *layerSteps) run(sched *jobs.Scheduler, report *Report, last bool) {
	if s.last = last; s.large < 2 {
		s.stepRange(0, len(s.list), 0)
	} else {
		if s.runner == nil {
			s.runner, s.body = jobrun.NewRunner(sched, s.list[0].layer.runner.Name), s.stepRange
		}
		s.runner.Run(len(s.list), 1, s.body)
	}
	for _, step := range s.list {
		report.Writes += step.writes
		for _, r := range step.refusals {
			report.Rejected = append(report.Rejected, step.layer.refuse(r.Op, r.ID, r.Err))
		}
	}
	clear(s.list)
	s.list, s.large = s.list[:0], 0
}

func (s *layerSteps) stepRange(lo, hi, _ int) {
	for i := lo; i < hi; i++ {
		if step := &s.list[i]; s.last {
			step.refusals = step.layer.tree.Step(step.layer.runner, step.chunks)
		} else {
			step.refusals = step.layer.tree.Apply(step.layer.runner, step.chunks)
		}
	}
}
