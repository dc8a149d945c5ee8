package jobs

import (
	"slices"
	"sync"
)

// inbox is the producers' half of a queue of ready jobs.
type inbox []Handle

// add appends h. Waiters run jobs without taking them off the queue, so a full
// inbox first drops those, and stays bounded while its consumers are busy.
func (q *inbox) add(h Handle) {
	if len(*q) == cap(*q) {
		*q = slices.DeleteFunc(*q, func(h Handle) bool { return !h.claimable() })
		*q = slices.Grow(*q, max(len(*q), 64))
	}
	*q = append(*q, h)
}

// outbox is the consumers' half. It is refilled by trading buffers with the inbox,
// so that consumers take the producers' lock once for many jobs.
type outbox struct {
	items []Handle
	head  int
}

// next returns the oldest job that nobody has taken yet.
func (q *outbox) next() (Handle, bool) {
	for q.head < len(q.items) {
		h := q.items[q.head]
		q.items[q.head] = Handle{}
		q.head++
		if h.claimable() {
			return h, true
		}
	}
	return Handle{}, false
}

func (q *outbox) empty() bool { return q.head == len(q.items) }

// refill must only be called on an empty outbox.
func (q *outbox) refill(in *inbox) {
	q.items, *in, q.head = *in, emptied(q.items[:0]), 0
}

// serialQueue passes ready jobs to a function, one at a time, on a goroutine that exists
// only while there are any.
type serialQueue struct {
	each  func(Task)
	drain func() // p.run, bound once
	out   outbox // owned by the goroutine
	done  sync.WaitGroup

	mu      sync.Mutex
	in      inbox
	running bool
	closed  bool
}

func newSerialQueue(each func(Task)) *serialQueue {
	p := &serialQueue{each: each}
	p.drain = p.run
	return p
}

func (p *serialQueue) push(h Handle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed { // so the job is done
		return
	}
	p.in.add(h)
	if !p.running {
		p.running = true
		p.done.Add(1)
		go p.drain()
	}
}

func (p *serialQueue) run() {
	more := true
	defer func() {
		if more { // a job called runtime.Goexit
			go p.drain()
		} else {
			p.done.Done()
		}
	}()
	for more {
		if h, ok := p.out.next(); ok {
			p.each(Task{h})
			continue
		}
		p.mu.Lock()
		p.out.refill(&p.in)
		more = !p.out.empty()
		p.running = more
		p.mu.Unlock()
	}
}

func (p *serialQueue) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.done.Wait()
}
