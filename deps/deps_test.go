package deps_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"weak"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/jobs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBoom = errors.New("boom")

func nothing() error { return nil }

func start(t *testing.T, opts ...jobs.Option) *jobs.Scheduler {
	t.Helper()
	s := jobs.New(opts...)
	t.Cleanup(s.Close)
	return s
}

func wantError(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got error %v, want %v", err, target)
	}
}

func reads(name string, rs ...*deps.Resource) deps.Access {
	return deps.Access{Reads: rs, Options: jobs.Options{Name: name}}
}

func writes(name string, rs ...*deps.Resource) deps.Access {
	return deps.Access{Writes: rs, Options: jobs.Options{Name: name}}
}

// explicit does in three steps what deps.Go does in one.
func explicit(s *jobs.Scheduler, a deps.Access, fn func() error, after ...jobs.Handle) (h jobs.Handle, err error) {
	for _, r := range a.Reads {
		after = append(after, r.ReadAfter())
	}
	for _, r := range a.Writes {
		after = append(after, r.WriteAfter())
	}
	h = s.GoWith(a.Options, fn, after...)
	for _, r := range a.Reads {
		err = errors.Join(err, r.AddReader(h))
	}
	for _, r := range a.Writes {
		err = errors.Join(err, r.AddWriter(h))
	}
	return h, err
}

func conflict(a, b deps.Access) bool {
	hits := func(w, other deps.Access) bool {
		return slices.ContainsFunc(w.Writes, func(r *deps.Resource) bool {
			return slices.Contains(other.Reads, r) || slices.Contains(other.Writes, r)
		})
	}
	return hits(a, b) || hits(b, a)
}

// With an inline executor a job is done exactly when its own gate is open and every
// earlier job that conflicts with it is done, however those ended.
func TestOrderMatchesTheRule(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	rapid.Check(t, func(t *rapid.T) {
		s := jobs.New(jobs.WithExecutor(jobs.Inline(), 1))
		rs := []*deps.Resource{{}, {}, {}}
		rs[0].SetChecking(true)
		some := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 2), func(i int) *deps.Resource { return rs[i] }), 0, 2)
		type job struct {
			deps.Access
			gate jobs.Promise
			h    jobs.Handle
			want error
		}
		var all []*job
		t.Repeat(map[string]func(*rapid.T){
			"schedule": func(t *rapid.T) {
				j := &job{Access: deps.Access{Reads: some.Draw(t, "reads"), Writes: some.Draw(t, "writes")}}
				j.want = rapid.SampledFrom([]error{nil, nil, errBoom, context.Canceled}).Draw(t, "result")
				if errors.Is(j.want, context.Canceled) {
					j.Context = ended
				}
				fn := func() error { return j.want }
				var err error
				switch rapid.IntRange(0, 2).Draw(t, "form") {
				case 0:
					j.h = deps.Go(s, j.Access, fn, j.gate.Handle())
				case 1:
					j.h = deps.For(s, j.Access, 3, func(jobs.Range) error { return fn() }, j.gate.Handle())
				default:
					j.h, err = explicit(s, j.Access, fn, j.gate.Handle())
				}
				if err != nil {
					t.Fatal(err)
				}
				all = append(all, j)
			},
			"open": func(t *rapid.T) {
				if len(all) == 0 {
					t.Skip()
				}
				j := all[rapid.IntRange(0, len(all)-1).Draw(t, "job")]
				if !rapid.Bool().Draw(t, "skip") {
					j.gate.Complete(nil)
				} else if j.gate.Complete(errBoom) {
					j.want = jobs.ErrSkipped
				}
			},
			"": func(t *rapid.T) {
				for i, j := range all {
					want := j.gate.Handle().Done() && !slices.ContainsFunc(all[:i], func(e *job) bool {
						return !e.h.Done() && conflict(e.Access, j.Access)
					})
					if j.h.Done() != want || want && !errors.Is(j.h.Err(), j.want) {
						t.Fatalf("job %d: done %v with %v, want %v with %v", i, j.h.Done(), j.h.Err(), want, j.want)
					}
				}
			},
		})
	})
}

// The balances are plain ints, so the race detector checks every edge as well.
func TestTransfersFromManyGoroutines(t *testing.T) {
	for _, e := range []jobs.Executor{nil, jobs.Goroutines(), jobs.Inline()} {
		s := jobs.New(jobs.WithExecutor(e, 4))
		rs, balance := make([]*deps.Resource, 40), make([]int, 40)
		for i := range rs {
			rs[i] = new(deps.Resource)
		}
		audit := func() error {
			sum := 0
			for _, b := range balance {
				sum += b
			}
			if sum != 0 {
				return fmt.Errorf("an audit saw half a transfer: %d", sum)
			}
			return nil
		}
		var wg sync.WaitGroup
		for seed := range uint64(4) {
			wg.Go(func() {
				rng := rand.New(rand.NewPCG(seed, 0))
				var hs []jobs.Handle
				for i := range 300 {
					a, b := rng.IntN(6), rng.IntN(6)
					hs = append(hs, deps.Go(s, writes("transfer", rs[a], rs[b]), func() error {
						balance[a]--
						runtime.Gosched()
						balance[b]++
						return nil
					}))
					if i%20 == 0 {
						hs = append(hs, deps.Go(s, reads("audit", rs...), audit))
					}
				}
				wantError(t, s.Combine(hs...).Wait(), nil)
			})
		}
		wg.Wait()
		s.Close()
	}
}

func TestReadersRunTogether(t *testing.T) {
	s := start(t, jobs.WithWorkers(3))
	var r deps.Resource
	var all sync.WaitGroup
	all.Add(3)
	deps.Go(s, writes("writer", &r), nothing)
	for range 3 {
		deps.Go(s, reads("reader", &r), func() error { all.Done(); all.Wait(); return nil })
	}
	wantError(t, r.WriteAfter().Wait(), nil)
}

func TestInlineJobMayUseItsOwnResource(t *testing.T) {
	s := start(t, jobs.WithExecutor(jobs.Inline(), 1))
	var r deps.Resource
	var order []string
	deps.Go(s, writes("outer", &r), func() error {
		deps.Go(s, reads("inner", &r), func() error { order = append(order, "inner"); return nil })
		order = append(order, "outer")
		return nil
	})
	if fmt.Sprint(order) != "[outer inner]" {
		t.Errorf("ran %v", order)
	}
}

func TestRefusedWriterDoesNotOpenTheResource(t *testing.T) {
	s, closed := start(t), jobs.New()
	closed.Close()
	var r deps.Resource
	var gate jobs.Promise
	wantError(t, r.AddWriter(gate.Handle()), nil)
	wantError(t, r.AddWriter(jobs.Handle{}), nil)
	late, invalid := deps.Go(closed, writes("", &r), nothing), deps.Go(s, writes("", &r), nil)
	wantError(t, deps.Go(s, writes("", &r, nil), nothing).Wait(), jobs.ErrInvalid)
	if r.ReadAfter().Done() {
		t.Error("readers need not wait for the first writer")
	}
	gate.Complete(errBoom)
	wantError(t, late.Wait(), jobs.ErrClosed)
	wantError(t, invalid.Wait(), jobs.ErrInvalid)
	wantError(t, r.ReadAfter().Wait(), nil)
}

func TestFinishedReadersAreLetGo(t *testing.T) {
	var r deps.Resource
	var readers []weak.Pointer[jobs.Promise]
	previous := new(jobs.Promise)
	for range 5000 { // never written, and never without a live reader
		p := new(jobs.Promise)
		wantError(t, r.AddReader(p.Handle()), nil)
		previous.Complete(nil)
		readers, previous = append(readers, weak.Make(p)), p
	}
	runtime.GC()
	if kept := slices.DeleteFunc(readers, func(p weak.Pointer[jobs.Promise]) bool { return p.Value() == nil }); len(kept) > 8 {
		t.Errorf("%d readers are still held", len(kept))
	}
	runtime.KeepAlive(&r)
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	for _, checking := range []bool{false, true} {
		s := start(t)
		var a, b deps.Resource
		a.SetChecking(checking)
		b.SetChecking(checking)
		write, read := deps.Access{Reads: []*deps.Resource{&a}, Writes: []*deps.Resource{&b}}, reads("reader", &a, &b)
		loop := func(jobs.Range) error { return nil }
		round := func() {
			deps.For(s, write, 100, loop, s.Go(nothing))
			for range 5 {
				deps.Go(s, read, nothing)
			}
			wantError(t, b.WriteAfter().Wait(), nil)
			use, err := a.BeginWrite("test")
			wantError(t, err, nil)
			use.End()
		}
		if allocs := testing.AllocsPerRun(200, round); allocs != 0 {
			t.Errorf("checking %v: %v allocations", checking, allocs)
		}
	}
}
