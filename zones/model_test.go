package zones_test

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// TestIndexMatchesTwin plays random programs on an index and on maps. A failure
// shrinks, and prints the -rapid.seed that repeats it.
func TestIndexMatchesTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sched := jobs.New(jobs.WithWorkers(rapid.IntRange(1, 3).Draw(t, "workers")))
		defer sched.Close()
		var opts []zones.Option
		if rapid.Bool().Draw(t, "plain") {
			opts = append(opts, zones.WithoutSIMD())
		}
		m := &machine{t: t, index: zones.New(sched, opts...)}
		m.base = twin.Gen{Is3D: rapid.Bool().Draw(t, "3D"), Terrain: twin.Terrain(rapid.IntRange(0, int(twin.Terrains)-1).Draw(t, "terrain"))}
		m.layers = []*twinLayer{{Layer: m.index.Layer("default"), now: twin.Layer{}}}
		m.addLayer(zones.LayerOptions{Mode: zones.Versioned, Margin: rapid.SampledFrom(modelMargins).Draw(t, "margin")})
		for _, s := range rapid.SliceOfN(modelSteps, 15, 50).Draw(t, "steps") {
			m.play(s)
		}
		m.play(modelStep{Action: "fence"})
		for len(m.held) > 0 {
			m.play(modelStep{Action: "release"})
		}
	})
}

// modelStep is small enough to shrink: its seed stands for the boxes and queries.
type modelStep struct {
	Action              string
	Pattern             twin.Pattern
	Layer, First, Count int
	Seed                uint64
}

var modelMargins = []float64{0, 0.5, 100, 1e300}

var modelSteps = rapid.Custom(func(t *rapid.T) modelStep {
	return modelStep{
		Action: rapid.SampledFrom([]string{
			"tick", "batch", "singles", "fence", "hold", "begin", "end", "edit", "release", "ticks", "batch",
			"begin", "end", "replace", "failed edit", "add layer", "change terrain", "reload", "sync", "rebuild",
		}).Draw(t, "action"),
		Pattern: rapid.SampledFrom([]twin.Pattern{twin.Fill, twin.Mix, twin.Drift, twin.Scatter, twin.Drain}).Draw(t, "pattern"),
		Layer:   rapid.IntRange(0, 3).Draw(t, "layer"),
		First:   rapid.SampledFrom([]int{0, 0, 100, 1500}).Draw(t, "first"),
		Count:   rapid.SampledFrom([]int{1, 300, 2500, 20, 1000, 100}).Draw(t, "count"),
		Seed:    rapid.Uint64().Draw(t, "seed"),
	}
})

type twinLayer struct {
	*zones.Layer
	now    twin.Layer
	staged []twin.Write
}

func (l *twinLayer) versioned() bool { return l.Options().Mode == zones.Versioned }

type openBatch struct {
	zones.Batch
	layer    *twinLayer
	writes   []twin.Write
	conflict bool
}

type heldSnapshot struct {
	zones.Snapshot
	world twin.World
}

type machine struct {
	t      *rapid.T
	index  *zones.Index
	base   twin.Gen
	layers []*twinLayer
	open   []*openBatch
	held   []heldSnapshot
	tick   uint64
}

var twinRefusals = [...]error{twin.Exists: zones.ErrExists, twin.NotFound: zones.ErrNotFound}

func (m *machine) is(err, want error) {
	m.t.Helper()
	if !errors.Is(err, want) {
		m.t.Fatalf("got error %v, want %v", err, want)
	}
}

func (m *machine) play(s modelStep) {
	m.base.Layers = len(m.layers)
	g, l := m.base.Seeded(s.Seed), m.layers[s.Layer%len(m.layers)]
	writes := func() []twin.Write { return g.Writes(s.Pattern, s.First, s.Count, l.now) }
	switch s.Action {
	case "batch":
		m.commit(m.begin(l, writes()))
	case "tick":
		m.commit(m.begin(l, writes()))
		m.fence(g)
	case "ticks": // enough in a row for versions to be reused while stale
		for range 5 {
			m.commit(m.begin(l, g.Writes(twin.Pattern(g.IntN(int(twin.Drain))), g.IntN(1000), 1+s.Count/8, l.now)))
			m.fence(g)
		}
	case "singles":
		m.singles(l, writes())
	case "fence":
		m.fence(g)
	case "begin":
		m.open = append(m.open, m.begin(l, writes()))
		return
	case "end":
		m.end(g)
	case "edit", "replace", "failed edit":
		m.edit(l, s.Action, g, writes())
	case "reload":
		m.reload()
	case "sync", "rebuild":
		m.sync(l, s.Action == "rebuild", g, writes())
	case "hold":
		m.held = append(m.held, heldSnapshot{m.index.Snapshot(), m.world()})
		return
	case "release":
		m.release(g)
		return
	case "add layer":
		m.addLayer(zones.LayerOptions{Mode: zones.Mode(g.IntN(2)), Static: g.IntN(2) == 0, Margin: modelMargins[g.IntN(len(modelMargins))]})
	case "change terrain":
		m.base.Terrain, m.base.Is3D = twin.Terrain(g.IntN(int(twin.Terrains))), g.Is3D || g.IntN(4) == 0
		return
	}
	m.check(s, g, l)
}

func (m *machine) check(s modelStep, g twin.Gen, written *twinLayer) {
	subject := snapSubject{Snapshot: m.index.Snapshot()}
	defer subject.Release()
	if g.IntN(2) == 0 {
		subject.parallel = m.index
	}
	if subject.Tick() != m.tick {
		m.t.Fatalf("tick is %d, want %d", subject.Tick(), m.tick)
	}
	if !written.versioned() && (s.Action == "batch" || s.Action == "singles") && g.IntN(4) > 0 {
		return // nothing should have changed, which is worth checking only now and then
	}
	if err := m.world().Check(subject, g); err != nil {
		m.t.Fatalf("after %+v: %v", s, err)
	}
}

func (m *machine) world() twin.World {
	var layers []twin.Layer
	for _, l := range m.layers {
		layers = append(layers, l.now)
	}
	return twin.Freeze(layers...)
}

func (m *machine) addLayer(o zones.LayerOptions) {
	o.Name = fmt.Sprint("layer ", len(m.layers))
	m.layers = append(m.layers, &twinLayer{Layer: sure(m.index.AddLayer(o)), now: twin.Layer{}})
}

func (m *machine) release(g twin.Gen) {
	if len(m.held) == 0 {
		return
	}
	i := g.IntN(len(m.held))
	h := m.held[i]
	m.held = slices.Delete(m.held, i, i+1)
	if err := h.world.Check(snapSubject{Snapshot: h.Snapshot}, g); err != nil {
		m.t.Fatalf("snapshot held since tick %d: %v", h.Tick(), err)
	}
	h.Release()
}

// spoil sends a bad box, which must cost the other writes nothing.
func (m *machine) spoil(to anyWriter, w twin.Write) {
	m.is(to.Put(w.ID, geom.Rect(0, math.NaN(), 1, 1)), geom.ErrInvalid)
}

func (m *machine) singles(l *twinLayer, writes []twin.Write) {
	m.spoil(l, writes[0])
	for _, w := range writes {
		var want error
		if !l.versioned() {
			l.staged = append(l.staged, w)
		} else if refused := m.apply(l, w); len(refused) > 0 {
			want = refused[0].Err
		}
		m.is(sendWrite(l, w), want)
	}
}

func (m *machine) begin(l *twinLayer, writes []twin.Write) *openBatch {
	b := &openBatch{Batch: l.Batch(), layer: l, writes: writes}
	for _, w := range writes {
		m.is(sendWrite(b, w), nil)
	}
	m.spoil(b, writes[0])
	return b
}

func (m *machine) end(g twin.Gen) {
	if len(m.open) == 0 {
		return
	}
	i := g.IntN(len(m.open))
	b := m.open[i]
	if m.open = slices.Delete(m.open, i, i+1); g.IntN(4) == 0 {
		b.Discard()
	} else {
		m.commit(b)
	}
	m.is(b.Commit(), zones.ErrReleased)
}

func (m *machine) commit(b *openBatch) {
	switch err, l := b.Commit(), b.layer; {
	case !l.versioned():
		m.is(err, nil)
		l.staged = append(l.staged, b.writes...)
	case b.conflict:
		m.is(err, zones.ErrConflict)
	default:
		var got []*zones.WriteError
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			for _, err := range joined.Unwrap() {
				refusal, _ := errors.AsType[*zones.WriteError](err)
				got = append(got, refusal)
			}
		} else {
			m.is(err, nil)
		}
		m.sameRefusals(got, m.apply(l, b.writes...))
	}
}

// apply makes writes visible in the model, dooms the open transactions that
// they conflict with, and returns those refused.
func (m *machine) apply(l *twinLayer, writes ...twin.Write) (refused []*zones.WriteError) {
	wasThere := map[uint64]bool{} // for each ID with a write that was not refused
	for _, w := range writes {
		_, present := l.now[w.ID]
		if err := twinRefusals[l.now.Apply(w)]; err != nil {
			refused = append(refused, &zones.WriteError{Hit: zones.Hit{ID: w.ID, Layer: l.ID()}, Err: err})
		} else if _, noted := wasThere[w.ID]; !noted {
			wasThere[w.ID] = present
		}
	}
	for _, b := range m.open {
		b.conflict = b.conflict || b.layer == l && l.versioned() && slices.ContainsFunc(b.writes, func(w twin.Write) bool {
			was, written := wasThere[w.ID]
			if !written {
				return false
			}
			_, is := l.now[w.ID]
			return was || is
		})
	}
	return refused
}

// sameRefusals compares each ID's refusals in order.
func (m *machine) sameRefusals(got, want []*zones.WriteError) {
	got = slices.Clone(got)
	if !slices.IsSortedFunc(got, func(a, b *zones.WriteError) int { return cmp.Compare(a.Layer, b.Layer) }) {
		m.t.Fatal("refusals are not ordered by layer")
	}
	for _, list := range [][]*zones.WriteError{got, want} {
		slices.SortStableFunc(list, func(a, b *zones.WriteError) int { return a.Compare(b.Hit) })
	}
	if !slices.EqualFunc(got, want, func(a, b *zones.WriteError) bool { return a.Hit == b.Hit && errors.Is(a, b.Err) }) {
		m.t.Fatalf("%d refusals, want %d: %v, want %v", len(got), len(want), got[:min(5, len(got))], want[:min(5, len(want))])
	}
}

func (m *machine) fence(g twin.Gen) {
	m.tick += 1 + g.Uint64N(3)
	m.is(m.index.Fence(m.tick).Wait(), nil)
	var refused []*zones.WriteError
	taken := 0
	for _, l := range m.layers {
		refused, taken = append(refused, m.apply(l, l.staged...)...), taken+len(l.staged)
		l.staged = nil
	}
	report, ok := m.index.Report(m.tick)
	if !ok || report.Writes != taken {
		m.t.Fatalf("the report (found: %v) counts %d writes, want %d", ok, report.Writes, taken)
	}
	m.sameRefusals(report.Rejected, refused)
}

func (m *machine) edit(l *twinLayer, action string, g twin.Gen, writes []twin.Write) {
	var outcome error
	if action == "failed edit" {
		outcome = errors.New("changed my mind")
	}
	next := maps.Clone(l.now)
	m.is(l.Write(func(e *zones.Editor) error {
		if action == "replace" {
			if err := replaceContent(e, next, g, len(writes)); err != nil {
				return err
			}
		}
		for _, w := range writes {
			if err, want := sendWrite(e, w), twinRefusals[next.Apply(w)]; !errors.Is(err, want) {
				return errors.Join(fmt.Errorf("%+v has the wrong outcome", w), err)
			}
			got, err := e.Get(w.ID)
			got.Layer = 0
			if want, present := next[w.ID]; present != (err == nil) || twinEntry(got) != want || e.Len() != len(next) {
				return fmt.Errorf("after %+v the editor has %+v among %d, want %+v among %d", w, got, e.Len(), want, len(next))
			}
		}
		return outcome
	}).Wait(), outcome)
	switch action {
	case "edit":
		m.apply(l, writes...)
	case "replace":
		l.now = next
		for _, b := range m.open {
			b.conflict = b.conflict || b.layer == l && l.versioned()
		}
	}
}

// replaced dooms a layer's open transactions, and drops its staged writes.
func (m *machine) replaced(l *twinLayer) {
	l.staged = nil
	for _, b := range m.open {
		b.conflict = b.conflict || b.layer == l && l.versioned()
	}
}

func (m *machine) reload() {
	var file bytes.Buffer
	m.is(m.index.Save(&file), nil)
	_, err := m.index.Load(&file)
	m.is(err, nil)
	for _, l := range m.layers {
		m.replaced(l)
	}
}

// sync puts a block in the place of each write, or deletes it.
func (m *machine) sync(l *twinLayer, rebuild bool, g twin.Gen, writes []twin.Write) {
	var grid zones.Grid
	if !g.Is3D {
		grid.Heights = zones.Between(0, 0)
	}
	var stored, deleted []zones.Block
	var puts, removals []twin.Write
	for _, w := range writes {
		b := zones.Block{ID: w.ID, Center: w.Box.Center(), Direction: geom.Vec{X: 1, Y: g.Float64()}, Width: g.IntN(2), Categories: w.Categories}
		if box, err := grid.Box(b); err == nil && w.Op != twin.Remove && w.Op != twin.TryRemove {
			stored, puts = append(stored, b), append(puts, twin.Write{Op: twin.Put, ID: b.ID, Box: box, Categories: b.Categories})
		} else {
			deleted, removals = append(deleted, b), append(removals, twin.Write{Op: twin.TryRemove, ID: b.ID})
		}
	}
	if rebuild {
		m.is(l.MarkLoaded(), nil)
		m.replaced(l)
		l.now = twin.Layer{}
	}
	m.is(l.Sync(zones.Source{Grid: grid, Chunks: func(bool) iter.Seq[zones.Chunk] {
		return slices.Values([]zones.Chunk{zones.ChunkOf(zones.Deleted, deleted...), zones.ChunkOf(zones.Updated, stored...)})
	}}).Wait(), nil)
	m.apply(l, slices.Concat(puts, removals)...)
}

func replaceContent(e *zones.Editor, model twin.Layer, g twin.Gen, n int) error {
	if clear(model); g.IntN(2) == 0 {
		return e.Clear()
	}
	var entries []zones.Entry
	for i, w := range g.Writes(twin.Fill, 0, n, nil) {
		entries = append(entries, zones.Entry{Hit: zones.Hit{ID: w.ID}, Box: w.Box, Categories: w.Categories, Disabled: i%7 == 0})
		model[w.ID] = twinEntry(entries[i])
	}
	return e.Rebuild(slices.Values(entries))
}
