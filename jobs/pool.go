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
// While the queue holds a job, either a worker is on its way there or as many are awake
// as may be. One is on its way if it is waking or polling. push keeps that true, and so
// does such a worker when it takes a job, from the queue or from its mailbox.
type pool struct {
	s         *Scheduler
	wake      chan struct{} // one token for each sleeper to wake
	done      sync.WaitGroup
	mailboxes []mailbox    // by worker
	started   atomic.Int32 // grows under mu

	_      cacheLine
	mu     sync.Mutex
	in     inbox
	awake  int
	waking int // awake, and yet to look at the queue
	closed bool
	aside  Handle
	timer  *time.Timer
	armed  bool

	_       cacheLine
	hasWork atomic.Bool // set and cleared under mu; idle workers poll it

	_          cacheLine
	outMu      sync.Mutex // taken before mu
	out        outbox
	lastRefill time.Time
	_          cacheLine
}

func newPool(s *Scheduler) *pool {
	return &pool{s: s, wake: make(chan struct{}, s.workers), mailboxes: make([]mailbox, s.workers)}
}

// push finds a worker for h. A For goes straight to one that is polling, if any is, so the
// loops of a tick take neither of the queue's locks.
func (p *pool) push(h Handle) {
	if h.n.loop != nil && deliver(p.mailboxes[:p.started.Load()], h) {
		return
	}
	p.mu.Lock()
	p.in.add(h)
	if len(p.in) == 1 && !p.hasWork.Load() {
		p.hasWork.Store(true)
	}
	// GOMAXPROCS may have changed, but asking for every job would cost too much.
	woken := p.addSearcher(len(p.in)%256 == 1)
	p.mu.Unlock()
	if woken {
		p.wakeOne()
	}
}

// addSearcher counts one more worker as waking, if none is on its way and one more may be
// awake. The caller holds mu, and calls wakeOne after unlocking if the result is true.
func (p *pool) addSearcher(askProcs bool) bool {
	if p.waking > 0 || p.awake == p.s.workers || p.closed {
		return false
	}
	if askProcs {
		p.s.readProcs()
	}
	if p.awake >= p.s.parallelism(int(p.s.procs.Load())) {
		return false
	}
	started := int(p.started.Load())
	if p.awake > 0 && anyOpen(p.mailboxes[:started]) {
		return false
	}
	p.awake++
	p.waking++
	if p.awake <= started {
		return true
	}
	p.started.Add(1)
	p.done.Add(1)
	go p.work(&p.mailboxes[started], afterSleep)
	return false
}

func (p *pool) wakeOne() { p.wake <- struct{}{} }

// arrival is how a worker comes to the queue.
type arrival uint8

const (
	afterJob arrival = iota
	afterPoll
	afterSleep
)

func (p *pool) work(box *mailbox, from arrival) {
	r := runner{s: p.s, batching: true}
	returned := false
	defer func() {
		r.flush()
		if returned {
			p.done.Done()
		} else { // a job called runtime.Goexit
			go p.work(box, afterJob)
		}
	}()
	for {
		if from == afterSleep || p.hasWork.Load() {
			if h, ok := p.next(from); ok {
				from = afterJob
				r.take(h)
				continue
			}
		}
		found := p.poll(&r, box)
		if h, ok := box.close(); ok {
			p.replaceSearcher()
			from = afterJob
			r.take(h)
		} else if found {
			from = afterPoll
		} else if from, ok = p.sleep(); !ok {
			returned = true
			return
		}
	}
}

// replaceSearcher is for a worker that has closed its mailbox and will not go to the
// queue. A push that counted on it set hasWork before it saw the mailbox open.
func (p *pool) replaceSearcher() {
	if !p.hasWork.Load() {
		return
	}
	p.mu.Lock()
	woken := p.addSearcher(false)
	p.mu.Unlock()
	if woken {
		p.wakeOne()
	}
}

// next takes a job off the queue.
func (p *pool) next(from arrival) (h Handle, ok bool) {
	p.outMu.Lock()
	if h, ok = p.out.next(); ok && from == afterJob {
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
	if from == afterSleep {
		p.waking--
	}
	woken := more && p.addSearcher(false)
	p.mu.Unlock()
	p.outMu.Unlock()
	if woken {
		p.wakeOne()
	}
	return h, ok
}

// poll opens a mailbox, and reports whether work turned up within a short while.
func (p *pool) poll(r *runner, box *mailbox) bool {
	if p.s.procs.Load() == 1 {
		r.flush()
		return false
	}
	box.open()
	news := func() bool { return p.hasWork.Load() || !box.isOpen() }
	if spin(time.Microsecond, news) {
		return true
	}
	r.flush()
	for range workerSpins {
		// A goroutine that the last job woke is queued behind this one.
		runtime.Gosched()
		if spin(workerSpin, news) {
			return true
		}
	}
	return false
}

// sleep parks a worker until it should look at the queue again, and returns false
// if it should end instead.
func (p *pool) sleep() (arrival, bool) {
	p.mu.Lock()
	if closed := p.closed; closed || p.hasWork.Load() {
		p.mu.Unlock()
		return afterPoll, !closed
	}
	p.awake--
	p.mu.Unlock()
	<-p.wake
	return afterSleep, true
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
		sleepers = int(p.started.Load()) - p.awake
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
