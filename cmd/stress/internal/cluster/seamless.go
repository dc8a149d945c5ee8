package cluster

import (
	"cmp"
	"errors"

	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/cells"
	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	haloWidth = 30
	margin    = 1
	within    = 12 // of a neighbour
	// One entity in so many has a region and an observer that follow it.
	followedEvery = 50
	// The ID of such an observer is its entity's plus this.
	travelling = 1 << 34
	// The keys of the fixed regions start here.
	fixedKeys = 1 << 40
)

// evaluators is what a seamless world has over an index, a cell's or the whole world's.
type evaluators struct {
	index   *zones.Index
	views   *fov.Views
	regions *trigger.Regions
	pairs   *trigger.Pairs
	lists   zones.Lists
}

func newEvaluators(index *zones.Index, views *fov.Views) (*evaluators, error) {
	pairs, err := trigger.NewPairs(index, trigger.PairOptions{})
	return &evaluators{index: index, views: views, regions: trigger.NewRegions(index), pairs: pairs}, err
}

// region leaves out, under faults, what depends on more than the last two ticks: a cell
// that restarts goes back to its save.
func (p *plan) region(key uint64, shape geom.Shape) trigger.Region {
	r := trigger.Region{Key: key, Shape: shape, Swept: key%100 == 0}
	if !p.Faults {
		r.Dwell, r.ExitMargin = 5, 2
	}
	return r
}

// follow gives an entity its region and its observer, if it is to have them.
func (e *evaluators) follow(p *plan, id uint64) error {
	if id%followedEvery != 0 {
		return nil
	}
	r := p.region(id, geom.Circle(geom.Vec{}, 15))
	r.Follow = &zones.Hit{ID: id}
	_, err := e.regions.Create(r)
	return errors.Join(err, e.views.Put(travelling+id, fov.Observer{
		Shape: geom.Circle(geom.Vec{}, 25), Follow: r.Follow, Travels: true, Occluders: &zones.Filter{Any: 4},
	}))
}

// addFixed adds regions on every corner of the first layout and between them, of which each
// cell has its part. With whole it also adds one in the middle that takes copies in.
func (e *evaluators) addFixed(p *plan, whole bool) (err error) {
	nx, ny := p.grid()
	for i := range (2*nx - 1) * (2*ny - 1) {
		at := geom.Vec{X: float64(i%(2*nx-1)+1) * p.side() / float64(2*nx), Y: float64(i/(2*nx-1)+1) * p.side() / float64(2*ny)}
		r := p.region(fixedKeys+100+uint64(i), geom.Circle(at, 2*haloWidth))
		r.Filter.None, r.Swept = cells.Copy, i%2 == 0
		_, bad := e.regions.Create(r)
		err = errors.Join(err, bad)
	}
	if whole {
		_, bad := e.regions.Create(p.region(fixedKeys, geom.Circle(p.middle(), haloWidth)))
		err = errors.Join(err, bad)
	}
	return err
}

// happening is an event of a region, whose key is A, or of a pair.
type happening struct {
	Pair bool
	A, B uint64
	Kind trigger.Kind
}

func (h happening) compare(o happening) int {
	order := func(h happening) int {
		if h.Pair {
			return int(h.Kind) + 8
		}
		return int(h.Kind)
	}
	return cmp.Or(cmp.Compare(h.A, o.A), cmp.Compare(h.B, o.B), cmp.Compare(order(h), order(o)))
}

// evaluate returns a tick's events, and a hash of the neighbours of each entity that the index owns.
func (e *evaluators) evaluate(tick uint64, fence jobs.Handle) (events []happening, lists []item, err error) {
	near := zones.NeighborOptions{Of: zones.Filter{None: cells.Copy}, Within: within}
	if err := jobs.Combine(fence, e.regions.Evaluate(tick, fence), e.pairs.Evaluate(tick, fence), e.index.FindNeighbors(&e.lists, near, fence)).Wait(); err != nil {
		return nil, nil, err
	}
	for event := range e.regions.Events() {
		events = append(events, happening{false, event.Key, event.ID, event.Kind})
	}
	for event := range e.pairs.Events() {
		events = append(events, happening{true, event.A.ID, event.B.ID, event.Kind})
	}
	for i := range e.lists.Len() {
		list := item{ID: e.lists.Entry(i).ID}
		for _, id := range e.lists.IDs(i) {
			list.Sum = scene.Mix(list.Sum + id + 1)
		}
		lists = append(lists, list)
	}
	return events, lists, nil
}

// sight is a hash of what a travelling observer sees, and of how that has changed.
type sight struct{ Observer, Seen, Changes uint64 }

func (e *observerSet) sightOf(r fov.Result) sight {
	s := sight{Observer: r.Observer}
	for i, it := range e.items(r.Seen) {
		s.Seen, s.Changes = scene.Mix(s.Seen+it.ID+it.Sum), scene.Mix(s.Changes+1+uint64(r.Seen[i].Change))
	}
	for _, h := range r.Disappeared {
		s.Changes = scene.Mix(s.Changes + h.ID)
	}
	return s
}

// evaluateSeamless ends the tick of a cell that has a halo, but for Send.
func (n *node) evaluateSeamless(tick uint64, o orders) error {
	events, lists, err := n.evaluators.evaluate(tick, n.cell.Fence())
	if err != nil {
		return err
	}
	if n.Cell == n.Plan.Cells-1 { // it has the region in the middle
		n.report.Late = len(n.cell.Missing(geom.Point(n.Plan.middle()).Grow(haloWidth))) > 0
	}
	for _, list := range lists {
		if len(n.cell.Missing(n.Plan.box(list.ID, tick).Grow(haloWidth-5))) > 0 {
			n.report.Late = true
		} else if n.Verify {
			n.report.Lists = append(n.report.Lists, list)
		}
	}
	if n.Verify {
		n.report.Events = events
	}
	if !n.Plan.Crowd || n.Cell != 0 || o.CountOwners {
		return nil
	}
	rate := 1 + n.Plan.Entities/20
	if o.Resets > n.resets {
		n.resets = o.Resets
		return n.cell.Relayout(n.Plan.layout(), rate)
	}
	loads, most, all := n.cell.Workloads(), 0.0, 0.0
	for _, load := range loads {
		most, all = max(most, load.Weight), all+load.Weight
	}
	if tick%16 == 2 && most*float64(len(loads)) > 1.2*all {
		return n.cell.Relayout(n.cell.Layout().Balance(loads), rate)
	}
	return nil
}
