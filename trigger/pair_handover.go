package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// carrierLink gives the package cells its way in, without adding to the exported names.
type carrierLink = remote.CarrierLink

// leader returns the member of a pair whose cell keeps it and gives its events: the first,
// unless only the second can move. The other cell sees the same overlap and leaves it out.
func leader(k pairKey, static uint64) (lead, other zones.Hit) {
	p := members(k)
	if static>>p.A.Layer&1 > static>>p.B.Layer&1 {
		return p.B, p.A
	}
	return p.A, p.B
}

// ledByCopy reports whether a pair in the cut is another cell's.
func ledByCopy(hub *cut.Hub, k pairKey) bool {
	lead, _ := leader(k, hub.Static.Load())
	r, _ := hub.Cut.Now.Layers[lead.Layer].View.Get(lead.ID)
	return r.Categories&cut.Copy != 0
}

// pairCarrier is the pairs as a [remote.Carrier]. A pair goes with its leader.
type pairCarrier struct{ *Pairs }

func (c pairCarrier) Over(hub *cut.Hub) bool { return hub == c.base.Hub }

func (c pairCarrier) Export(leaving map[zones.Hit]*codec.Writer) {
	set, static := c.hold(), c.base.Hub.Static.Load()
	defer set.addReaders(-1)
	for k := range set.all {
		if lead, other := leader(k, static); leaving[lead] != nil {
			leaving[lead].Hit(other)
		}
	}
}

func (c pairCarrier) Transfer(t *remote.Transfer) (err error) {
	old, static := c.hold(), c.base.Hub.Static.Load()
	defer old.addReaders(-1)
	var flips []pairKey
	if len(t.Left) > 0 {
		for k := range old.all {
			if lead, _ := leader(k, static); t.Left[lead] {
				flips = append(flips, k)
			}
		}
	}
	var come []pairKey
	for _, a := range t.Arrivals {
		r := codec.NewReader(a.Data)
		for len(r.Data) > 0 {
			other := r.Hit()
			r.Require(other != a.Hit, "an entry is paired with itself")
			if k := pairOf(a.Hit, other); r.Err == nil && (t.Left[a.Hit] || !old.has(k)) {
				come = append(come, k)
			}
		}
		err = cmp.Or(err, r.Err)
	}
	if len(flips)+len(come) == 0 {
		return err
	}
	slices.SortFunc(come, pairKey.Compare)
	flips = appendExclusive(nil, flips, slices.Compact(come))
	set := newPairSet(appendExclusive(nil, old.base.keys, appendExclusive(nil, old.edits.keys, flips)))
	c.searcher.foundWith = nil // a search around the movers relies on the set being that of the last cut
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current, c.stats.Pairs = set, set.count
	return err
}
