package zones

import (
	"fmt"

	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/jobs"
)

// Pair is two entries that overlap. A is the first by [Hit.Compare].
type Pair struct{ A, B Hit }

// layerJoin is the pairs within one layer, or between two.
type layerJoin struct {
	query.Join
	a, b LayerID
}

// joins calls each for every layer that f covers, and for every two of them.
func (s Snapshot) joins(f Filter, each func(layerJoin)) {
	for a, first := range s.views(f.Layers) {
		for b, second := range s.views(f.Layers) {
			if a <= b {
				each(layerJoin{query.Join{A: *first, B: *second, Self: a == b, Filter: treeFilter(&f)}, LayerID(a), LayerID(b)})
			}
		}
	}
}

func (j *layerJoin) appendParts(dst []Pair, lo, hi int) []Pair {
	for part := lo; part < hi; part++ {
		j.Each(part, func(a, b uint64) bool {
			if j.Self && b < a {
				a, b = b, a
			}
			dst = append(dst, Pair{Hit{a, j.a}, Hit{b, j.b}})
			return true
		})
	}
	return dst
}

// AppendPairs appends to dst each two entries that overlap and both match f,
// within and across layers: once, and in no particular order. It runs on the
// caller's goroutine; [Index.FindPairs] uses every worker.
func (s Snapshot) AppendPairs(dst []Pair, f Filter) ([]Pair, error) {
	if err := s.enter(); err != nil {
		return dst, err
	}
	defer s.pin.Exit()
	s.joins(f, func(j layerJoin) { dst = j.appendParts(dst, 0, j.Parts()) })
	return dst, nil
}

// FindPairs schedules a reader job that does what [Snapshot.AppendPairs] does to
// *dst, in parallel. The job owns *dst until it completes.
func (x *Index) FindPairs(dst *[]Pair, f Filter, after ...jobs.Handle) jobs.Handle {
	if dst == nil {
		return refusedJob("pairs", fmt.Errorf("%w: dst is nil", jobs.ErrInvalid))
	}
	return x.read("zones.FindPairs", func(s Snapshot) error {
		runner := jobrun.NewRunner(x.hub.Sched, x.hub.JobName("zones.pairs"))
		found := make([][]Pair, runner.Workers())
		found[0] = *dst
		s.joins(f, func(j layerJoin) {
			runner.Run(j.Parts(), 2, func(lo, hi, worker int) { found[worker] = j.appendParts(found[worker], lo, hi) })
		})
		*dst = found[0]
		for _, pairs := range found[1:] {
			*dst = append(*dst, pairs...)
		}
		return nil
	}, after)
}
