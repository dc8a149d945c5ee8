package zones_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/internal/testkit/twin"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

// queryErrors returns the error of every query.
func queryErrors(s zones.Snapshot, shape geom.Shape, p geom.Vec) (byShape, others []error) {
	var f zones.Filter
	second := func(_ any, err error) error { return err }
	ray := geom.NewRay(p, geom.Vec{X: 1})
	_, _, first := s.FirstHit(ray, f)
	byShape = []error{second(s.Append(nil, shape, f)), second(s.Count(shape, f)), second(s.Any(shape, f)),
		second(s.Nearest(nil, p, 1, 1, f)), second(s.Cast(nil, ray, f)), first, nil}
	for _, err := range s.Search(shape, f) {
		byShape[len(byShape)-1] = err
	}
	others = []error{second(s.Get(zones.Hit{})), second(s.Bounds(0)), second(s.AppendPairs(nil, f)),
		s.Visit(f, func(geom.Box, int) bool { return true }, func(zones.Entry) bool { return true }), nil}
	for _, err := range s.All(f) {
		others[len(others)-1] = err
	}
	return byShape, others
}

func (r *rig) everyQueryGives(s zones.Snapshot, want error) {
	r.t.Helper()
	for _, err := range slices.Concat(queryErrors(s, allSpace(), geom.Vec{})) {
		r.is(err, want)
	}
}

func (r *rig) everyWriteGives(to anyWriter, want error) {
	r.t.Helper()
	for op := range twin.Ops {
		r.is(sendWrite(to, twin.Write{Op: op}), want)
	}
}

func TestUseAfterReleaseIsCaught(t *testing.T) {
	r := newRig(t)
	r.fill(r, 10, 0)
	r.step()
	old := r.Snapshot()
	old.Release()
	var held []zones.Snapshot
	for range 500 { // one of these takes over the old one's slot
		held = append(held, r.Snapshot())
	}
	old.Release()
	r.everyQueryGives(old, zones.ErrReleased)
	r.everyQueryGives(zones.Snapshot{}, zones.ErrClosed)
	if n := r.Stats().Snapshots; n != len(held) {
		t.Errorf("%d snapshots held, want %d", n, len(held))
	}

	for _, end := range []func(zones.Batch){zones.Batch.Discard, func(b zones.Batch) { r.ok(b.Commit()) }} {
		stale := r.Batch()
		end(stale)
		fresh := r.Batch() // in the same buffer
		r.ok(fresh.Put(50, dotAt(float64(r.tick))))
		r.everyWriteGives(stale, zones.ErrReleased)
		r.is(stale.Commit(), zones.ErrReleased)
		stale.Discard()
		r.ok(fresh.Commit())
		r.step()
		r.wantX(zones.Hit{ID: 50}, float64(r.tick-1))
	}
	r.everyWriteGives(zones.Batch{}, zones.ErrReleased)

	var kept *zones.Editor
	r.ok(r.Write(func(e *zones.Editor) error { kept = e; return nil }).Wait())
	r.everyWriteGives(kept, zones.ErrReleased)
	r.is(kept.Clear(), zones.ErrReleased)
	var lent zones.Snapshot
	r.ok(r.Read(func(s zones.Snapshot) error { lent = s; return nil }).Wait())
	r.everyQueryGives(lent, zones.ErrReleased)
}

func TestCloseEndsTheIndex(t *testing.T) {
	r := newRig(t)
	versioned := r.layer("versioned", zones.Versioned)
	r.fill(r, 10, 0)
	r.step()
	var gate jobs.Promise
	held, open, waiting := r.Snapshot(), r.Batch(), r.Fence(5, gate.Handle())
	r.ok(open.Remove(1))
	r.Close()
	r.Close()
	gate.Complete(nil)

	for _, to := range []anyWriter{r, versioned, r.Batch(), versioned.Batch()} {
		r.everyWriteGives(to, zones.ErrClosed)
	}
	_, err := r.AddLayer(zones.LayerOptions{Name: "late"})
	for _, err := range []error{err, open.Commit(), waiting.Wait(), r.Fence(6).Wait(), r.FindPairs(new([]zones.Pair), zones.Filter{}).Wait(),
		r.Read(func(zones.Snapshot) error { return nil }).Wait(), r.Write(func(*zones.Editor) error { return nil }).Wait()} {
		r.is(err, zones.ErrClosed)
	}
	r.everyQueryGives(r.Snapshot(), zones.ErrClosed)
	r.everyQueryGives(held, nil)
}

func TestBadValuesAreRefusedAtTheCall(t *testing.T) {
	r := newRig(t)
	versioned, nan, batch := r.layer("versioned", zones.Versioned), math.NaN(), r.Batch()
	r.ok(batch.Add(1, geom.Point(geom.Vec{X: 25, Y: 40})))
	refuse := func(to anyWriter) {
		for box, mention := range map[geom.Box]string{
			geom.Rect(nan, nan, nan, nan):            "NaN",
			geom.Rect(0, 0, 1, math.Inf(1)):          "+Inf",
			geom.Rect(167, 50, -66.9, 60):            "split",
			{Min: geom.Vec{Z: 2.5}, Max: geom.Vec{}}: "2.5",
		} {
			for _, op := range []twin.Op{twin.Add, twin.Update, twin.Put, twin.Place, twin.Move, twin.Teleport} {
				err := sendWrite(to, twin.Write{Op: op, ID: 1, Box: box})
				if w, ok := errors.AsType[*zones.WriteError](err); !ok || w.ID != 1 || !errors.Is(err, geom.ErrInvalid) || !strings.Contains(err.Error(), mention) {
					t.Errorf("%T, %v: %v", to, box, err)
				}
			}
		}
	}
	for range 5 {
		refuse(r)
		refuse(versioned)
		refuse(batch)
		r.ok(r.Write(func(e *zones.Editor) error { refuse(e); return nil }).Wait())
	}
	r.ok(batch.Commit())
	r.step()
	snap := r.Snapshot()
	defer snap.Release()
	if hits := sure(snap.Append(nil, geom.Area(20, 30, 50, 70), zones.Filter{})); !slices.Equal(hits, []zones.Hit{{ID: 1}}) || snap.Len() != 1 {
		t.Errorf("found %v among %d", hits, snap.Len())
	}
	for _, shape := range []geom.Shape{geom.Circle(geom.Vec{X: nan, Y: nan}, 1), geom.Circle(geom.Vec{}, -1), geom.Area(167, 0, -66.9, 1), {}} {
		errs, _ := queryErrors(snap, shape, geom.Vec{X: nan})
		for _, err := range errs {
			r.is(err, geom.ErrInvalid)
		}
	}
}

func TestLayerRegistration(t *testing.T) {
	r := newRig(t)
	for mention, o := range map[string]zones.LayerOptions{
		"0 bytes":        {},
		"256 bytes":      {Name: strings.Repeat("n", 256)},
		"taken":          {Name: "default"},
		"NaN":            {Name: "a", Margin: math.NaN()},
		"-1":             {Name: "a", Margin: -1},
		"+Inf":           {Name: "a", Margin: math.Inf(1)},
		"outlast a tick": {Name: "a", Mode: zones.Transient},
		"mode 9":         {Name: "a", Mode: 9},
	} {
		if _, err := r.AddLayer(o); !errors.Is(err, zones.ErrLayer) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%+v: %v, want a mention of %q", o, err, mention)
		}
	}
	var all sync.WaitGroup
	for i := 1; i < 63; i++ {
		all.Go(func() {
			l := r.layer(fmt.Sprint(i), zones.Mode(i%2))
			if err := errors.Join(l.Add(1, dotAt(float64(l.ID()))), r.Fence(0).Wait()); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	_, err := r.AddLayer(zones.LayerOptions{Name: "one too many"})
	r.is(err, zones.ErrLayer)
	for i, l := range r.Layers()[1:] {
		if r.wantX(zones.Hit{ID: 1, Layer: l.ID()}, float64(i+1)); r.Layer(l.Options().Name) != l {
			t.Errorf("layer %d is not found by its name", l.ID())
		}
	}
	snap := r.Snapshot()
	defer snap.Release()
	if n := sure(snap.Count(allSpace(), zones.Filter{Layers: zones.Only(0, 1, 62)})); n != 2 || r.Layer("none") != nil {
		t.Errorf("%d entries in layers 0, 1 and 62", n)
	}
	for _, set := range []zones.LayerSet{zones.Only(63), zones.Only(64), zones.Only(255, 65)} {
		if n := sure(snap.Count(allSpace(), zones.Filter{Layers: set})); n != 0 {
			t.Errorf("%d entries in layers %#x, which do not exist", n, set)
		}
	}
}

func TestTicksAndReports(t *testing.T) {
	r := newRig(t)
	r.ok(errors.Join(r.Add(1, dotAt(1)), r.Add(1, dotAt(2)), r.Fence(10).Wait(), r.Move(2, dotAt(2)), r.Fence(10).Wait()))
	report, _ := r.Report(10)
	if got, want := fmt.Sprint(report.Writes, report.Rejected), "3 [zones: add ID 1: ID already present zones: move ID 2: ID not found]"; got != want {
		t.Errorf("report is %s, want %s", got, want)
	}
	r.ok(r.Move(1, dotAt(3)))
	r.is(r.Fence(9).Wait(), zones.ErrTick)
	r.wantX(zones.Hit{ID: 1}, 1)

	failed := r.sched.Go(func() error { return errors.New("one system failed") })
	r.ok(r.Fence(1000, failed, r.sched.Go(func() error { panic("and another") })).Wait())
	r.wantX(zones.Hit{ID: 1}, 3)
	for r.tick = 1000; r.tick < 1063; {
		r.step()
	}
	for tick, want := range map[uint64]bool{9: false, 10: false, 500: false, 1000: true, 1063: true} {
		if _, kept := r.Report(tick); kept != want {
			t.Errorf("report of tick %d kept: %v", tick, kept)
		}
	}
	r.ok(r.Fence(math.MaxUint64).Wait())
}

func TestReaderJobHoldsBackTheNextFence(t *testing.T) {
	r := newRig(t)
	var gate jobs.Promise
	defer gate.Complete(nil)
	r.ok(r.Put(1, dotAt(1)))
	first := r.Fence(1)
	var seen float64
	reader := r.Read(func(s zones.Snapshot) error { seen = xOf(s, zones.Hit{ID: 1}); return nil }, gate.Handle())
	own := deps.Go(r.sched, deps.Access{Reads: []*deps.Resource{r.Resource()}}, func() error { return errors.New("does not poison") })
	r.ok(first.Wait())
	r.ok(r.Put(1, dotAt(2)))
	second := r.Fence(2)
	if own.Wait() == nil || second.Done() {
		t.Error("the fence ran before the reader")
	}
	gate.Complete(nil)
	if r.ok(second.Wait()); !reader.Done() || seen != 1 {
		t.Errorf("the reader saw x = %v", seen)
	}
}

func TestEditsShowOnlyWhenTheJobSucceeds(t *testing.T) {
	for _, mode := range []zones.Mode{zones.SingleVersion, zones.Versioned} {
		r := newRig(t)
		l := r.layer("edited", mode)
		h := zones.Hit{ID: 1, Layer: l.ID()}
		err := l.Write(func(e *zones.Editor) error { panic(e.Add(1, dotAt(1)) == nil) }).Wait()
		if _, ok := errors.AsType[*jobs.PanicError](err); !ok {
			t.Errorf("got %v, want the panic", err)
		}
		r.wantX(h, absentX)
		r.ok(l.Write(func(e *zones.Editor) error {
			err := e.Add(1, dotAt(2))
			twice := zones.Entry{Hit: zones.Hit{ID: 9}}
			if err := e.Rebuild(slices.Values([]zones.Entry{twice, twice})); !errors.Is(err, zones.ErrExists) || r.Stats().Entries != 0 {
				t.Errorf("rebuild with a repeated ID: %v, and %d entries show", err, r.Stats().Entries)
			}
			return err
		}).Wait())
		if r.wantX(h, 2); r.Stats().Entries != 1 || r.Stats().Snapshots != 0 {
			t.Errorf("%+v", r.Stats())
		}
	}
}

func TestEditorOfAVersionedLayerIsATransaction(t *testing.T) {
	r := newRig(t)
	l := r.layer("versioned", zones.Versioned)
	r.ok(l.Add(1, dotAt(1)))
	for _, c := range []struct {
		meanwhile uint64
		clear     bool
		want      error
		x         float64
	}{{2, false, nil, 5}, {1, false, zones.ErrConflict, 9}, {2, true, zones.ErrConflict, 9}} {
		r.is(l.Write(func(e *zones.Editor) (err error) {
			if c.clear {
				err = e.Clear()
			}
			return errors.Join(err, e.Put(1, dotAt(5)), l.Put(c.meanwhile, dotAt(9)))
		}).Wait(), c.want)
		r.wantX(zones.Hit{ID: 1, Layer: l.ID()}, c.x)
	}
}

// Pooled buffers carry the ranks of the fences that they last went through.
func TestLargeTransactionKeepsItsOrderInUsedBuffers(t *testing.T) {
	r := newRig(t)
	l := r.layer("versioned", zones.Versioned)
	r.fill(r, 8, 0)
	r.step()
	b := l.Batch()
	for i := range 1000 {
		r.ok(b.Put(1, dotAt(float64(i))))
	}
	r.ok(b.Commit())
	r.wantX(zones.Hit{ID: 1, Layer: l.ID()}, 999)
}

func TestDisablingLeavesTheTreeAlone(t *testing.T) {
	r := newRig(t)
	r.fill(r, 5000, 0)
	for range 50 {
		r.step()
	}
	layout := func() (nodes []geom.Box, enabled int) {
		snap := r.Snapshot()
		defer snap.Release()
		r.ok(snap.Visit(zones.Filter{SkipDisabled: true}, func(b geom.Box, _ int) bool { nodes = append(nodes, b); return true },
			func(zones.Entry) bool { enabled++; return true }))
		return nodes, enabled
	}
	before, _ := layout()
	for id := range uint64(2500) {
		r.ok(r.Disable(2 * id))
	}
	r.step()
	if after, enabled := layout(); !slices.Equal(before, after) || enabled != 2500 || r.Stats().Entries != 5000 {
		t.Errorf("%d nodes became %d, with %d entries enabled", len(before), len(after), enabled)
	}
}

func TestIndexWorksOnAnyExecutor(t *testing.T) {
	for name, executor := range map[string]jobs.Executor{
		"inline": jobs.Inline(), "goroutines": jobs.Goroutines(), "full": jobs.ExecutorFunc(func(jobs.Task) bool { return false }),
	} {
		t.Run(name, func(t *testing.T) {
			sched := jobs.New(jobs.WithExecutor(executor, 4))
			defer sched.Close()
			r := &rig{Index: zones.New(sched), t: t, sched: sched}
			versioned := r.layer("versioned", zones.Versioned)
			for shift := range 3 {
				r.fill(r, 20_000, float64(shift))
				r.fill(versioned, 20_000, float64(shift))
				r.step()
			}
			var pairs []zones.Pair
			if r.ok(r.FindPairs(&pairs, zones.Filter{}).Wait()); len(pairs) != 20_000 {
				t.Errorf("%d pairs", len(pairs))
			}
			sched.Close() // a commit is no job, and needs no scheduler
			r.fill(versioned, 20_000, 7)
			r.wantX(zones.Hit{Layer: versioned.ID()}, 7)
		})
	}
}

func TestConcurrentAddsAtOnePlace(t *testing.T) {
	r := newRig(t)
	var all sync.WaitGroup
	for g := range uint64(8) {
		all.Go(func() {
			for i := range uint64(1000) {
				if err := r.Add(1000*g+i, geom.Rect(5, 5, 6, 6)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	r.step()
	snap := r.Snapshot()
	defer snap.Release()
	if n, depth := sure(snap.Count(geom.Area(6, 6, 7, 7), zones.Filter{})), r.Stats().Layers[0].Depth; n != 8000 || depth > 4 {
		t.Errorf("%d entries at depth %d", n, depth)
	}
}
