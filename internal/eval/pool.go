package eval

import (
	"fmt"
	"runtime/debug"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/parallel"
	"github.com/vicinity/vicinity/jobs"
)

// Pool runs one parallel loop after another, and keeps a W as scratch space for
// each worker that has taken part. Give it method expressions as bodies, and it
// allocates nothing. One goroutine uses it at a time.
type Pool[W any] struct {
	// Inline says that for now no guarded body can exit its goroutine, and so needs none of its own.
	Inline bool
	// Rank, if set, gives an item's number for the choice among failures.
	Rank func(item int) int

	loop   parallel.Loop[Pool[W], worker[W]]
	runner *jobrun.Runner
	setUp  func(*W)
	step   func(*Pool[W], int, int, *worker[W]) // runRange; naming it each time would allocate

	// The loop in progress: plain, or else guarded.
	plain   func(w *W, lo, hi int)
	guarded func(w *W, items *Items)
	failed  func(w *W, items *Items) string
}

// Items is a worker's share of a guarded loop. The body counts Next up to End.
type Items struct{ Next, End int }

type worker[W any] struct {
	scratch  W
	isSetUp  bool
	items    Items
	failure  error // of the lowest item that had one,
	failedAt int   // which is this
	start    func()
	ended    chan struct{}
	_        [64]byte // keeps the next worker off this cache line
}

// Init names the loops, and says how to prepare a worker's scratch space.
func (p *Pool[W]) Init(hub *cut.Hub, name string, setUp func(*W)) {
	p.runner, p.setUp, p.step = jobrun.NewRunner(hub.Sched, hub.JobName(name)), setUp, (*Pool[W]).runRange
	p.Release()
}

// Release drops the scratch space of all workers.
func (p *Pool[W]) Release() {
	p.loop = parallel.Loop[Pool[W], worker[W]]{}
	p.loop.Use(p.runner)
}

// Workers returns how many workers a loop can have.
func (p *Pool[W]) Workers() int { return p.loop.Workers() }

// All yields the scratch space of those that have taken part.
func (p *Pool[W]) All(yield func(*W) bool) {
	p.loop.All(func(w *worker[W]) bool { return yield(&w.scratch) })
}

// Run calls body on ranges that cover [0, n), and give a worker at least grain
// items. It must call none of the user's code.
func (p *Pool[W]) Run(n, grain int, body func(w *W, lo, hi int)) {
	p.plain = body
	p.loop.Each(p, n, grain, p.step)
}

// Guard is Run for a body that calls the user's code. If that panics or exits its
// goroutine, failed tidies up after the item, names it, and says in items where
// to go on. Guard returns the failure of the lowest item.
func (p *Pool[W]) Guard(n, grain int, body func(*W, *Items), failed func(*W, *Items) string) (err error) {
	if p.guarded, p.failed = body, failed; !p.Inline { // each range costs a goroutine
		grain = max(grain, n/(8*p.Workers()))
	}
	p.Run(n, grain, nil)
	for w := range p.loop.All {
		if w.failure != nil && w.failedAt < n {
			n, err = w.failedAt, w.failure
		}
		w.failure = nil
	}
	return err
}

func (p *Pool[W]) runRange(lo, hi int, w *worker[W]) {
	if !w.isSetUp {
		w.isSetUp = true
		p.setUp(&w.scratch)
	}
	if p.plain != nil {
		p.plain(&w.scratch, lo, hi)
		return
	}
	// Nothing stops runtime.Goexit, so the user's code gets a goroutine to lose.
	for w.items = (Items{lo, hi}); w.items.Next < w.items.End; {
		if p.Inline {
			p.work(w, nil)
			continue
		}
		if w.start == nil {
			w.start, w.ended = func() { p.work(w, w.ended) }, make(chan struct{}, 1)
		}
		go w.start()
		<-w.ended
	}
}

func (p *Pool[W]) work(w *worker[W], ended chan<- struct{}) {
	defer func() {
		if value, at := recover(), w.items.Next; at < w.items.End {
			if p.Rank != nil {
				at = p.Rank(at)
			}
			if name := p.failed(&w.scratch, &w.items); w.failure == nil || at < w.failedAt {
				if w.failure, w.failedAt = fmt.Errorf("%w: %q", jobs.ErrGoexit, name), at; value != nil {
					w.failure = &jobs.PanicError{Job: name, Value: value, Stack: debug.Stack()}
				}
			}
		}
		if ended != nil {
			ended <- struct{}{}
		}
	}()
	p.guarded(&w.scratch, &w.items)
}
