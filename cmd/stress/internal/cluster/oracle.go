package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// unlimited marks an observer's twin that does not stop at the nearest few. A
// partial result may have others in their place, but only from among the twin's.
const unlimited = 1 << 33

// oracle is a single index that holds the whole world, with every cell's observers.
type oracle struct {
	*observerSet
	sched  *jobs.Scheduler
	index  *zones.Index
	fences uint64                       // its own ticks, as the cells' may go back
	known  map[uint64]map[uint64][]item // by tick and observer
}

func newOracle(p *plan) (o *oracle, err error) {
	o = &oracle{sched: jobs.New(), known: make(map[uint64]map[uint64][]item)}
	o.index = zones.New(o.sched)
	if o.observerSet, err = newObserverSet(p, o.index); err != nil {
		o.close()
		return nil, err
	}
	for id := range uint64(p.Entities) {
		o.add(p, id)
	}
	return o, nil
}

func (o *oracle) close() {
	o.index.Close()
	o.sched.Close()
}

// place stages every entity's box of a tick.
func (o *oracle) place(tick uint64) jobs.Handle {
	return o.sched.For(o.plan.Entities, func(r jobs.Range) error {
		batch := o.index.Batch()
		defer batch.Discard()
		for id := uint64(r.Lo); id < uint64(r.Hi); id++ {
			if err := batch.Put(id, o.plan.box(id, tick), categories(id)); err != nil {
				return err
			}
		}
		return batch.Commit()
	})
}

// at returns what the questions of the tick before see in a tick.
func (o *oracle) at(tick uint64) (map[uint64][]item, error) {
	if views := o.known[tick]; views != nil {
		return views, nil
	}
	placed := o.place(tick)
	var err error
	for id := range uint64(o.plan.Cells * o.plan.Observers) {
		observer := o.observer(id, tick-1)
		observer.Frequency = fov.Every(1)
		if err = errors.Join(err, o.views.Put(id, observer)); observer.Nearest > 0 {
			observer.Nearest = 0
			err = errors.Join(err, o.views.Put(id+unlimited, observer))
		}
	}
	o.fences++
	if err := errors.Join(err, o.views.Evaluate(o.fences, o.index.Fence(o.fences, placed)).Wait(), placed.Wait()); err != nil {
		return nil, fmt.Errorf("in the single index: %w", err)
	}
	views := make(map[uint64][]item)
	for r := range o.views.Results() {
		views[r.Observer] = o.items(r.Seen)
	}
	maps.DeleteFunc(o.known, func(t uint64, _ map[uint64][]item) bool { return t+2*lead < tick })
	o.known[tick] = views
	return views, nil
}

// check demands the whole truth of a complete result, and nothing but the truth
// of a partial one.
func (o *oracle) check(tick uint64, s *viewResult) error {
	views, err := o.at(tick)
	if err != nil {
		return err
	}
	want, complete := views[s.Observer], len(s.Missing) == 0
	if all, ok := views[s.Observer+unlimited]; ok && !complete {
		want = all
	}
	return compare(s.Items, want, complete)
}

func compare(got, want []item, complete bool) error {
	find := func(list []item, id uint64) (int, bool) {
		return slices.BinarySearchFunc(list, id, func(it item, id uint64) int { return cmp.Compare(it.ID, id) })
	}
	for i, it := range got {
		switch at, ok := find(want, it.ID); {
		case i > 0 && it.ID <= got[i-1].ID:
			return fmt.Errorf("entity %d comes twice or out of order", it.ID)
		case !ok:
			return fmt.Errorf("it sees entity %d, and a single index does not", it.ID)
		case it != want[at]:
			return fmt.Errorf("it sees entity %d with another box or components than a single index does", it.ID)
		}
	}
	for _, it := range want {
		if _, ok := find(got, it.ID); complete && !ok {
			return fmt.Errorf("entity %d is missing, and the result is not marked partial", it.ID)
		}
	}
	return nil
}
