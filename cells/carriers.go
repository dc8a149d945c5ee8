package cells

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/remote"
	"github.com/vicinity/vicinity/zones"
)

// carriers is the regions, pairs and views whose state goes with an entry. What an entry
// carries is its volume, and then one item for each of them.
type carriers struct {
	hub       *cut.Hub
	list      []remote.Carrier
	resources []*deps.Resource // of the regions and pairs
}

func newCarriers(index *zones.Index, config *Config) (c carriers, err error) {
	if index == nil || config.Halo == 0 {
		return c, nil
	}
	if c.hub = cut.Of(index); c.hub.Journal.Recorder != nil {
		return c, errJournal
	}
	if slices.Contains(config.Regions, nil) || slices.Contains(config.Pairs, nil) {
		return c, errors.New("one of Regions or Pairs is nil")
	}
	for _, rs := range config.Regions {
		c.list, c.resources = append(c.list, remote.CarrierOf(rs)), append(c.resources, rs.Resource())
	}
	for _, ps := range config.Pairs {
		c.list, c.resources = append(c.list, remote.CarrierOf(ps)), append(c.resources, ps.Resource())
	}
	for i, carrier := range c.list {
		if !carrier.Over(c.hub) || slices.Contains(c.list[:i], carrier) {
			return c, errors.New("one of Regions or Pairs is over another index, or is listed twice")
		}
	}
	return c, nil
}

var errJournal = errors.New("an index with a Halo cannot keep a journal")

// exports is what some entries carry.
type exports map[zones.Hit]*codec.Writer

func (c *carriers) export(leavers []leaver) exports {
	all, items := exports{}, exports{}
	for _, l := range leavers {
		all[l.Hit], items[l.Hit] = codec.NewWriter(nil).Bytes(c.volume(nil, l.Hit)), codec.NewWriter(nil)
	}
	for _, carrier := range c.list {
		carrier.Export(items)
		for h, item := range items {
			w := all[h].Bytes(item.Data)
			w.Err = cmp.Or(w.Err, item.Err)
			item.Reset()
		}
	}
	return all
}

func (x exports) of(h zones.Hit) ([]byte, error) {
	if w := x[h]; w != nil {
		return w.Data, w.Err
	}
	return nil, nil
}

// volume appends an entry's volume, if it has one.
func (c *carriers) volume(b []byte, h zones.Hit) []byte {
	if volumes := remote.VolumesOf(c.hub, h.Layer); volumes != nil {
		return volumes.Export(b, h.ID)
	}
	return b
}

// moves is the net effect of one tick's handovers.
type moves struct {
	left, removed map[zones.Hit]bool
	arrived       map[zones.Hit][][]byte // by carrier
}

func (m *moves) init() {
	if m.left == nil {
		*m = moves{map[zones.Hit]bool{}, map[zones.Hit]bool{}, map[zones.Hit][][]byte{}}
	}
}

func (m *moves) leave(h zones.Hit) {
	m.init()
	m.left[h] = true
	delete(m.arrived, h)
}

func (m *moves) remove(h zones.Hit) {
	m.init()
	m.removed[h] = true
}

// arrive puts an entry's volume, and keeps the rest for transfer.
func (c *carriers) arrive(e handedEntry, m *moves) error {
	if len(e.carried) == 0 { // it was handed over before the world had a halo
		return nil
	}
	r := codec.NewReader(e.carried)
	volume, items := r.Bytes(), [][]byte(nil)
	for len(r.Data) > 0 {
		items = append(items, r.Bytes())
	}
	if r.Err != nil {
		return r.Err
	}
	if volumes := remote.VolumesOf(c.hub, e.Layer); volumes != nil {
		if err := volumes.Import(e.ID, e.Categories, volume); err != nil {
			return err
		}
	}
	if len(items) != len(c.list) {
		return fmt.Errorf("entry %d comes from a cell with %d Regions and Pairs, and this has %d", e.ID, len(items)-1, len(c.list)-1)
	}
	m.init()
	m.arrived[e.Hit] = items
	delete(m.removed, e.Hit)
	return nil
}

func (c *carriers) transfer(tick uint64, shapes *geom.Registry, m *moves, bad func(error)) {
	t, hits := remote.Transfer{Tick: tick, Shapes: shapes, Left: m.left, Removed: m.removed}, slices.SortedFunc(maps.Keys(m.arrived), zones.Hit.Compare)
	for i, carrier := range c.list {
		t.Arrivals = t.Arrivals[:0]
		for _, h := range hits {
			if data := m.arrived[h][i]; len(data) > 0 {
				t.Arrivals = append(t.Arrivals, remote.Arrival{Hit: h, Data: data})
			}
		}
		if err := carrier.Transfer(&t); err != nil {
			bad(err)
		}
	}
}
