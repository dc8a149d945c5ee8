package zones

import (
	"fmt"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/tree/bulk"
	"github.com/vicinity/vicinity/jobs"
)

// NeighborOptions say whose neighbours to find. A distance is that between two
// boxes, which is 0 if they touch. No entry is its own neighbour.
type NeighborOptions struct {
	// Of selects the entries that get a list, and Among those that can be in one.
	Of, Among Filter
	// Within is the greatest distance. With K, 0 means any distance.
	Within float64
	// K, if not 0, keeps only the nearest K.
	K int
	// Distances asks for [Lists.Distances], which takes longer.
	Distances bool
}

// FindNeighbors schedules a reader job that gives each entry a list of its
// neighbours. A list is ordered by layer and then ID. With K it is ordered as by
// [Snapshot.Nearest]. It is about twice as fast as a query for each entry.
func (x *Index) FindNeighbors(dst *Lists, o NeighborOptions, after ...jobs.Handle) jobs.Handle {
	return x.fill("zones.FindNeighbors", "neighbours", dst, o.Among, after, func(s Snapshot, among bulk.Selection) error {
		of := s.selection(&dst.of, o.Of)
		return dst.lists.FindNeighbors(dst.runner, bulk.Neighbors{Of: of, Among: among, Within: o.Within, K: o.K, Distances: o.Distances, Limit: dst.Limit})
	})
}

// FindInShapes schedules a reader job that makes list i what [Snapshot.AppendSorted]
// gives for shapes[i]. The job reads shapes until it completes.
func (x *Index) FindInShapes(dst *Lists, shapes []geom.Shape, f Filter, after ...jobs.Handle) jobs.Handle {
	return x.fill("zones.FindInShapes", "shapes", dst, f, after, func(_ Snapshot, among bulk.Selection) error {
		return dst.lists.FindInShapes(dst.runner, shapes, among, dst.Limit)
	})
}

// FindOnRays schedules a reader job that makes list i the first k entries that
// [Snapshot.Cast] gives for rays[i], with their distances, or all of them if k is 0.
// The job reads rays until it completes.
func (x *Index) FindOnRays(dst *Lists, rays []geom.Ray, k int, f Filter, after ...jobs.Handle) jobs.Handle {
	return x.fill("zones.FindOnRays", "rays", dst, f, after, func(_ Snapshot, among bulk.Selection) error {
		return dst.lists.FindOnRays(dst.runner, rays, k, among, dst.Limit)
	})
}

func (x *Index) fill(job, what string, dst *Lists, f Filter, after []jobs.Handle, search func(Snapshot, bulk.Selection) error) jobs.Handle {
	if dst == nil {
		return refusedJob(what, fmt.Errorf("%w: dst is nil", jobs.ErrInvalid))
	}
	// The job runs even if a prerequisite fails, or the last lists would show again.
	prior := jobs.Combine(after...)
	access := deps.Access{Reads: x.self, Writes: []*deps.Resource{&dst.resource}, Options: jobs.Options{Name: x.hub.JobName(job)}}
	return deps.Go(x.hub.Sched, access, func() (err error) {
		if dst.lists.Clear(); prior.Err() != nil {
			return jobrun.Skipped(prior)
		}
		s := x.Snapshot()
		if s.world == nil {
			return ErrClosed
		}
		defer s.Release()
		if dst.sched != x.hub.Sched {
			dst.sched, dst.runner = x.hub.Sched, jobrun.NewRunner(x.hub.Sched, "")
		}
		dst.runner.Name = x.hub.JobName("zones.lists")
		defer func() {
			clear(dst.of) // they would keep old versions alive
			clear(dst.among)
		}()
		defer jobrun.Recover(&err)
		return failed(what, search(s, s.selection(&dst.among, f)))
	}, prior.OrderOnly())
}

// selection returns what f selects, with its layers in *room.
func (s Snapshot) selection(room *[]bulk.Layer, f Filter) bulk.Selection {
	*room = (*room)[:0]
	for layer, view := range s.views(f.Layers) {
		*room = append(*room, bulk.Layer{View: view, ID: uint8(layer)})
	}
	return bulk.Selection{Layers: *room, Filter: treeFilter(&f)}
}
