package packed

import (
	"github.com/vicinity/vicinity/internal/simd"
)

// Runner spreads work over goroutines.
type Runner interface {
	// Workers is the bound on the worker argument below.
	Workers() int
	// Run calls body on ranges that cover [0, n) and returns when all are
	// done. No two calls at a time have the same worker.
	Run(n, grain int, body func(lo, hi, worker int))
}

// Options configure a tree.
type Options struct {
	Kernels simd.Set
	// Margin is a distance that entries may stray before the tree reacts.
	Margin float64
	// Pinned reports whether a published version may still be read. Once it
	// says no, nobody may start reading that version. Nil means always.
	Pinned func(*Version) bool
}

// Tree is the writer's side of an index. One goroutine uses it at a time.
type Tree struct {
	opts   Options
	head   *Version
	frozen bool    // head has been published
	spares []spare // earlier versions, oldest first
	delta  *delta  // commits that are not in head yet
	leg    uint32  // the latest stamp
	// disables is set before any entry is disabled, and spares other trees the lookups.
	disables bool

	// About head.
	places    []place  // by slot
	freeSlots []uint32 // dead, and below top
	wear      int      // on the table
	pageState []pageState
	nodeState []nodeState
	freePages []int32
	freeNodes []int32

	runner  Runner // for the call in progress; nil runs everything here
	workers []*worker
	phase   phase
	body    func(lo, hi, worker int) // calls phase; made once, to spare allocations

	bulk     bulk
	settling settling
	plan     plan
	forkTo   *Version
}

// worker is scratch space, owned by one goroutine during a phase and by the
// tree's own goroutine between phases.
type worker struct {
	marks    []mark
	spans    []bool // in which marks are set
	pages    []int32
	nodes    []int32
	freed    []int32 // pages
	listed   []int32 // the pages of a range of nodes
	migrants []uint32
	notices  []notice
	seatings []seating
	heads    []int32 // the fold's hash table
	group    []int32
	tally    int
	sorting  []item // one site's
	cards    []card // one page's, or one node's
	dealer   dealer
	items    [pageLanes]item
	slots    [pageLanes]uint32
}

// phase is one parallel step, given as a method expression.
type phase func(t *Tree, lo, hi int, w *worker)

// New returns an empty tree.
func New(opts Options) *Tree { return newTree(opts, 0) }

func newTree(opts Options, leg uint32) *Tree {
	t := &Tree{opts: opts, leg: leg, workers: make([]*worker, 1)}
	t.body = func(lo, hi, id int) { t.phase(t, lo, hi, t.worker(id)) }
	t.restart(0, 0)
	t.regrowAll()
	return t
}

// Successor returns an empty tree with the same options, in which every entry
// counts as having teleported from where it is in t.
func (t *Tree) Successor() *Tree { return newTree(t.opts, t.leg+legStep) }

// View returns the present state, good until the next write.
func (t *Tree) View() View {
	if t.delta != nil {
		return View{base: t.head, delta: t.delta, n: t.delta.n, count: t.delta.count}
	}
	return View{base: t.head, count: t.head.count}
}

// Publish returns the present state, which stays as it is while it is pinned.
func (t *Tree) Publish() View {
	t.frozen = true
	return t.View()
}

// restart begins a lineage with a version that has room for n entries.
func (t *Tree) restart(shift uint, n int) {
	v := &Version{lineage: &lineage{t.opts.Kernels, shift, t.leg}, gen: 1, top: 1, table: newTable(1)}
	v.reserveSlots(n + 1)
	t.head, t.frozen, t.spares = v, false, nil
	t.places, t.freeSlots, t.wear = allocate[place](len(v.ids)), nil, 0
	t.pageState, t.nodeState, t.freePages, t.freeNodes = nil, nil, nil, nil
	t.bulk, t.settling, t.plan = bulk{}, settling{}, plan{}
	clear(t.workers)
}

// reshape copies the entries to a new lineage, packed from slot 1 on. That is
// how a tree gains its third axis, and how it gives memory back.
func (t *Tree) reshape(shift uint) {
	old := t.head
	t.restart(shift, old.count)
	v := t.head
	v.firstLeg = old.firstLeg
	v.need(old.cats != nil, old.legs != nil)
	for i := range old.runs {
		for bit := range ones(old.runs[i].live) {
			r := old.record(uint32(i*runSlots + bit))
			v.store(v.top, &r)
			v.enliven(v.top, r.Disabled)
			v.top++
		}
	}
	v.count = old.count
	t.renewTable()
	t.regrowAll()
}

// shrink gives memory back once three slots in four are dead.
func (t *Tree) shrink() {
	if v := t.head; v.top > 1024 && v.count < int(v.top)/4 {
		t.reshape(v.shift)
	}
}

func (t *Tree) use(r Runner) {
	t.runner = r
	if r != nil && r.Workers() > len(t.workers) {
		t.workers = sized(t.workers, r.Workers())
	}
}

func (t *Tree) width() int {
	if t.runner == nil {
		return 1
	}
	return t.runner.Workers()
}

func (t *Tree) worker(id int) *worker {
	if t.workers[id] == nil {
		t.workers[id] = &worker{dealer: dealer{kernels: t.opts.Kernels}}
	}
	return t.workers[id]
}

// each runs a phase over [0, n). Below least items a range is not worth
// handing to another goroutine.
func (t *Tree) each(n, least int, p phase) {
	switch {
	case n == 0:
	case n <= least || t.width() == 1:
		p(t, 0, n, t.worker(0))
	default:
		t.phase = p
		t.runner.Run(n, max(least, n/(32*t.width())), t.body)
	}
}

// tally returns the sum of the workers' tallies and clears them.
func (t *Tree) tally() (sum int) {
	for _, w := range t.workers {
		if w != nil {
			sum, w.tally = sum+w.tally, 0
		}
	}
	return sum
}

// drain moves one list of every worker to dst.
func drain[T any](t *Tree, dst []T, list func(*worker) *[]T) []T {
	for _, w := range t.workers {
		if w != nil {
			l := list(w)
			dst = append(dst, *l...)
			*l = trimmed(*l, t.head.count)
		}
	}
	return dst
}
