package jobs

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// An idle worker polls for workerSpins rounds of workerSpin, and yields between
	// them. That covers the gaps between the phases of a tick.
	workerSpin  = 25 * time.Microsecond
	workerSpins = 4

	// refillGap is the least time between two refills that bring single jobs.
	// Without it, workers that outrun a goroutine scheduling tiny jobs take each
	// one as it appears, and the queue's cache lines change cores for every job.
	refillGap = 8 * time.Microsecond

	// asideDelay is how long a For that only one goroutine can work on is left for
	// its waiter. An idle runtime rounds it up to about a millisecond.
	asideDelay = 200 * time.Microsecond
)

// pool is the built-in executor.
//
// While the queue holds a job, either a worker is searching or as many are awake
// as may be. push keeps that true, and so does a searcher that finds a job.
type pool struct {
	s    *Scheduler
	wake chan struct{} // one token for each sleeper to wake
	done sync.WaitGroup

	_         cacheLine
	mu        sync.Mutex
	in        inbox
	started   int
	awake     int
	searching int // awake and without a job
	closed    bool
	aside     Handle
	timer     *time.Timer
	armed     bool

	_       cacheLine
	hasWork atomic.Bool // set and cleared under mu; searchers poll it

	_          cacheLine
	outMu      sync.Mutex // taken before mu
	out        outbox
	lastRefill time.Time
	_          cacheLine
}

func newPool(s *Scheduler) *pool {
	return &pool{s: s, wake: make(chan struct{}, s.workers)}
}

func (p *pool) push(h Handle) {
	p.mu.Lock()
	p.in.add(h)
	if len(p.in) == 1 && !p.hasWork.Load() {
		p.hasWork.Store(true)
	}
	// GOMAXPROCS may have changed, but asking for every job would cost too much.
	woken := p.searching == 0 && p.addSearcher(len(p.in)%256 == 1)
	p.mu.Unlock()
	if woken {
		p.wakeOne()
	}
}

// addSearcher counts one more worker as searching, if one more may be awake. The
// caller holds mu, and calls wakeOne after unlocking if the result is true.
func (p *pool) addSearcher(askProcs bool) bool {
	if p.awake == p.s.workers || p.closed {
		return false
	}
	if askProcs {
		p.s.readProcs()
	}
	if p.awake >= p.s.parallelism(int(p.s.procs.Load())) {
		return false
	}
	p.awake++
	p.searching++
	if p.awake <= p.started {
		return true
	}
	p.started++
	p.done.Add(1)
	go p.work(true)
	return false
}

func (p *pool) wakeOne() { p.wake <- struct{}{} }

func (p *pool) work(searching bool) {
	r := runner{s: p.s, batching: true}
	returned := false
	defer func() {
		r.flush()
		if returned {
			p.done.Done()
		} else { // a job called runtime.Goexit
			go p.work(false)
		}
	}()
	for {
		if h, ok := p.next(&searching); ok {
			r.take(h)
		} else if !p.poll(&r) && !p.sleep() {
			returned = true
			return
		}
	}
}

// next takes a job off the queue. It leaves the worker counted as searching if,
// and only if, there is none.
func (p *pool) next(searching *bool) (h Handle, ok bool) {
	p.outMu.Lock()
	if h, ok = p.out.next(); ok && !*searching {
		p.outMu.Unlock()
		return h, true
	}
	if !ok && !p.lastRefill.IsZero() && p.s.procs.Load() > 1 {
		// Holding outMu meanwhile is right: other workers have to wait as well.
		spinFrom(p.lastRefill, refillGap, func() bool { return false })
	}
	p.mu.Lock()
	if !ok {
		p.out.refill(&p.in)
		h, ok = p.out.next()
		p.lastRefill = time.Time{}
		if ok && h.n.loop == nil {
			p.lastRefill = time.Now()
		}
	}
	more := !p.out.empty() || len(p.in) > 0
	if !more && p.hasWork.Load() {
		p.hasWork.Store(false)
	}
	if *searching && ok {
		p.searching--
	} else if !*searching && !ok {
		p.searching++
	}
	*searching = !ok
	woken := more && p.searching == 0 && p.addSearcher(false)
	p.mu.Unlock()
	p.outMu.Unlock()
	if woken {
		p.wakeOne()
	}
	return h, ok
}

// poll reports whether work turned up within a short while.
func (p *pool) poll(r *runner) bool {
	if p.s.procs.Load() == 1 {
		r.flush()
		return false
	}
	if spin(time.Microsecond, p.hasWork.Load) {
		return true
	}
	r.flush()
	for range workerSpins {
		// A goroutine that the last job woke is queued behind this one.
		runtime.Gosched()
		if spin(workerSpin, p.hasWork.Load) {
			return true
		}
	}
	return false
}

// sleep parks a searching worker until it should search again, and returns false
// if it should end instead.
func (p *pool) sleep() bool {
	p.mu.Lock()
	if closed := p.closed; closed || p.hasWork.Load() {
		p.mu.Unlock()
		return !closed
	}
	p.awake--
	p.searching--
	p.mu.Unlock()
	<-p.wake
	return true
}

// setAside keeps h out of the queue, in the expectation that its scheduler is
// about to wait for it. There is room for one job, so several still run in parallel.
func (p *pool) setAside(h Handle) {
	p.mu.Lock()
	h, p.aside = p.aside, h
	if !p.armed && !p.closed {
		p.armed = true
		p.done.Add(1)
		if p.timer == nil {
			p.timer = time.AfterFunc(asideDelay, p.expire)
		} else {
			p.timer.Reset(asideDelay)
		}
	}
	p.mu.Unlock()
	if h.claimable() {
		p.push(h)
	}
}

func (p *pool) expire() {
	defer p.done.Done()
	p.mu.Lock()
	p.armed = false
	p.mu.Unlock()
	p.releaseAside()
}

func (p *pool) releaseAside() {
	p.mu.Lock()
	h := p.aside
	p.aside = Handle{}
	p.mu.Unlock()
	if h.claimable() {
		p.push(h)
	}
}

// close ends the workers. Every job has finished.
func (p *pool) close() {
	p.mu.Lock()
	sleepers := 0
	if !p.closed {
		p.closed = true
		sleepers = p.started - p.awake
		if p.armed && p.timer.Stop() {
			p.done.Done()
		}
	}
	p.mu.Unlock()
	for range sleepers {
		p.wakeOne()
	}
	p.done.Wait()
}
