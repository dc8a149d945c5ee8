package zones

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/stage"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// LayerID numbers an index's layers in the order that they were added.
type LayerID uint8

// DefaultLayer is the layer that every index has, named "default".
const DefaultLayer LayerID = 0

const maxLayers = cut.MaxLayers

// LayerSet is a set of layers, with bit n for layer n. In a [Filter], the zero
// LayerSet stands for all of them.
type LayerSet uint64

// Only returns the set of the given layers. An ID that no layer has selects nothing.
func Only(first LayerID, more ...LayerID) LayerSet {
	set := LayerSet(1) << min(first, maxLayers)
	for _, id := range more {
		set |= 1 << min(id, maxLayers)
	}
	return set
}

func (s LayerSet) covers(layer int) bool { return s == 0 || s>>layer&1 != 0 }

// Mode says when a layer's writes become visible.
type Mode uint8

const (
	// SingleVersion shows committed writes together at the next fence. Of many
	// writes to one ID, only the outcome is ever seen.
	SingleVersion Mode = iota
	// Versioned shows a commit, whole, by the time that it returns. A batch is
	// a transaction: see [Batch.Commit].
	Versioned
	// Transient would drop entries at the end of each tick. It is refused, as
	// triggers and views compare one tick with the next.
	Transient
)

// String returns the mode's name.
func (m Mode) String() string {
	if m > Transient {
		return fmt.Sprintf("Mode(%d)", uint8(m))
	}
	return [...]string{"SingleVersion", "Versioned", "Transient"}[m]
}

// LayerOptions describe a layer.
type LayerOptions struct {
	// Name must be unique in the index, and 1 to 255 bytes long.
	Name string
	// Static marks entries that rarely change. Trigger regions cache what they
	// find there, and look only if asked to.
	Static bool
	// Margin is how far an entry may stray before the tree is rearranged for
	// it. It never changes an answer. Zero lets the tree choose.
	Margin float64
	Mode   Mode
}

func (o LayerOptions) check() error {
	switch {
	case o.Name == "" || len(o.Name) > math.MaxUint8:
		return fmt.Errorf("%w: its name has %d bytes, and needs 1 to %d", ErrLayer, len(o.Name), math.MaxUint8)
	case !(o.Margin >= 0) || math.IsInf(o.Margin, 1):
		return fmt.Errorf("%w %q: margin is %v", ErrLayer, o.Name, o.Margin)
	case o.Mode == Transient:
		return fmt.Errorf("%w %q: mode Transient cannot be indexed, since entries must outlast a tick to be compared with the next", ErrLayer, o.Name)
	case o.Mode > Transient:
		return fmt.Errorf("%w %q: unknown mode %d", ErrLayer, o.Name, o.Mode)
	}
	return nil
}

type feederSlot = cut.FeederSlot[Batch]

// Layer is one tree of an index, with its own IDs. Get one from [Index.AddLayer]
// or [Index.Layer]. It is safe for concurrent use.
type Layer struct {
	writer
	feederSlot

	index     *Index
	id        LayerID
	opts      LayerOptions
	busy      atomic.Bool // the last fence with any writes took more than the cache holds
	queue     *stage.Queue
	open      openCount
	sync      syncState
	lifetimes lifetimes
	quiet     struct{ commits, fences uint64 } // the fence's: how many it has run since that commit

	// mu guards what follows, from the first change until it is published.
	// Readers and staged writes never take it. With SingleVersion only writer
	// jobs and an Expiry do. With Versioned commits do; a fence only tries it, in
	// idleVersioned, unless entries expire.
	mu      sync.Mutex
	tree    *tree.Tree
	runner  *jobrun.Runner
	history history
	logged  layerJournal
}

// AddLayer registers a layer. An index has at most 63.
func (x *Index) AddLayer(o LayerOptions) (*Layer, error) {
	x.layersMu.Lock()
	defer x.layersMu.Unlock()
	switch err := o.check(); {
	case x.closed():
		return nil, ErrClosed
	case err != nil:
		return nil, err
	case x.Layer(o.Name) != nil:
		return nil, fmt.Errorf("%w %q: the name is taken", ErrLayer, o.Name)
	case len(*x.layers.Load()) == maxLayers:
		return nil, fmt.Errorf("%w %q: an index has at most %d", ErrLayer, o.Name, maxLayers)
	}
	return x.addLayer(o), nil
}

func (x *Index) addLayer(o LayerOptions) *Layer {
	layers := *x.layers.Load()
	l := &Layer{index: x, id: LayerID(len(layers)), opts: o, queue: x.pool.NewQueue(), runner: jobrun.NewRunner(x.hub.Sched, x.hub.JobName("zones.apply"))}
	l.writer = writer{l}
	cut.SetBatcher[Batch](&l.feederSlot, unlimited{l})
	l.tree = x.newTree(l.id, o)
	if o.Static {
		x.hub.Static.Or(1 << l.id)
	}
	state := cut.Layer{View: l.tree.Publish(), Static: o.Static}
	x.publish(func(w *cut.World) { w.Layers = append(w.Layers, state) })
	layers = append(slices.Clip(layers), l)
	x.layers.Store(&layers)
	return l
}

// mutate is [Index.mutate] under the layer's lock.
func (l *Layer) mutate(change func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.index.mutate(change)
}

// newTree returns an empty tree for a layer, which need not exist yet.
func (x *Index) newTree(id LayerID, o LayerOptions) *tree.Tree {
	// It is asked only about versions that the root has moved on from.
	pinned := func(v *store.Version) bool {
		return x.pins.Any(func(w *cut.World) bool { return int(id) < len(w.Layers) && w.Layers[id].View.Base == v })
	}
	return tree.New(tree.Options{Kernels: x.hub.Kernels, Margin: o.Margin, Pinned: pinned})
}

// Layer returns the layer with the given name, or nil.
func (x *Index) Layer(name string) *Layer {
	for _, l := range *x.layers.Load() {
		if l.opts.Name == name {
			return l
		}
	}
	return nil
}

// Layers returns the layers in the order of their IDs.
func (x *Index) Layers() []*Layer { return slices.Clone(*x.layers.Load()) }

// ID returns the number that hits, events and filters know the layer by.
func (l *Layer) ID() LayerID { return l.id }

// Options returns what the layer was registered with.
func (l *Layer) Options() LayerOptions { return l.opts }
