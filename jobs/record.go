package jobs

import (
	"slices"
	"sync"
	"time"
)

const (
	defaultRecordLimit = 1 << 16
	// edgesPerJob sizes the ring of edges against that of jobs.
	edgesPerJob    = 4
	maxRecordLimit = 1 << 24
)

// Span is one run of a single job, or of one range of a For.
type Span struct {
	Name string // empty if the job has none
	// Worker is a row in a timeline: the lowest number that no other running job or
	// share of a For had. Spans of one row never overlap, on any executor. A job
	// keeps its row while it waits, so there can be more rows than workers.
	Worker     int
	Start, End time.Time
	Lo, Hi     int // the range, or both zero for a single job
	Failed     bool
}

// Recording holds the most recent jobs of a scheduler. Make one with
// Scheduler.Record. It is safe for concurrent use, and can be read while it runs.
type Recording struct {
	s     *Scheduler
	start time.Time

	// Guarded by s.trace.mu.
	spans ring[spanRecord]
	jobs  ring[jobRecord]
	edges ring[edgeRecord]
}

type spanRecord struct {
	Span
	job Handle
}

type jobRecord struct {
	job     Handle
	name    string
	count   int
	isLoop  bool
	combine bool
}

type edgeRecord struct{ from, to Handle }

// Record starts a recording that keeps the latest limit spans and as many jobs, in
// about 300 bytes for each. A limit below 1 means 65,536, and the most is 16,777,216.
// Several recordings may run at once. Each runs until its Stop.
func (s *Scheduler) Record(limit int) *Recording {
	if limit < 1 {
		limit = defaultRecordLimit
	}
	limit = min(limit, maxRecordLimit)
	r := &Recording{s: s, start: time.Now()}
	r.spans.limit, r.jobs.limit, r.edges.limit = limit, limit, limit*edgesPerJob
	s.trace.mu.Lock()
	defer s.trace.mu.Unlock()
	s.trace.active = append(s.trace.active, r)
	s.recording.Store(true)
	return r
}

// Stop ends the recording, which can still be read. Spans that have not ended are
// left out. Further calls do nothing.
func (r *Recording) Stop() {
	t := &r.s.trace
	t.mu.Lock()
	defer t.mu.Unlock()
	t.active = slices.DeleteFunc(t.active, func(a *Recording) bool { return a == r })
	r.s.recording.Store(len(t.active) > 0)
}

// Spans returns a copy of the recorded spans, ordered by their start.
func (r *Recording) Spans() []Span {
	r.s.trace.mu.Lock()
	spans := make([]Span, len(r.spans.items))
	for i := range spans {
		spans[i] = r.spans.items[(r.spans.oldest+i)%len(spans)].Span
	}
	r.s.trace.mu.Unlock()
	slices.SortStableFunc(spans, func(a, b Span) int { return a.Start.Compare(b.Start) })
	return spans
}

// Dropped returns how many spans have made way for newer ones.
func (r *Recording) Dropped() uint64 {
	r.s.trace.mu.Lock()
	defer r.s.trace.mu.Unlock()
	return r.spans.dropped
}

// ring keeps the latest limit items.
type ring[T any] struct {
	items   []T
	limit   int
	oldest  int
	dropped uint64
}

func (r *ring[T]) add(v T) {
	if len(r.items) < r.limit {
		r.items = append(r.items, v)
		return
	}
	r.items[r.oldest] = v
	r.oldest = (r.oldest + 1) % r.limit
	r.dropped++
}

func (r *ring[T]) inOrder() []T { return slices.Concat(r.items[r.oldest:], r.items[:r.oldest]) }

// tracer feeds a scheduler's running recordings.
type tracer struct {
	mu     sync.Mutex
	active []*Recording
	rows   []bool // which values of Span.Worker are taken
}

func (t *tracer) scheduled(h Handle, sp *spec, after []Handle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.active {
		r.jobs.add(jobRecord{h, sp.Name, sp.count, sp.isLoop, sp.combine})
		for _, p := range after {
			if p.n != nil {
				r.edges.add(edgeRecord{p, h})
			}
		}
	}
}

// openSpan holds a row for one goroutine, and times what that runs in it.
type openSpan struct {
	t       *tracer // nil if nothing is being recorded
	running bool
	record  spanRecord
}

func (t *tracer) open(n *node) openSpan {
	t.mu.Lock()
	row := slices.Index(t.rows, false)
	if row < 0 {
		row, t.rows = len(t.rows), append(t.rows, false)
	}
	t.rows[row] = true
	t.mu.Unlock()
	return openSpan{t, true, spanRecord{Span{Name: n.name, Worker: row, Start: time.Now()}, n.handle()}}
}

func (o *openSpan) nextRange(n *node, at Range) {
	if o.t == nil {
		*o = n.s.trace.open(n)
	}
	o.running = true
	o.record.Lo, o.record.Hi, o.record.Start = at.Lo, at.Hi, time.Now()
}

func (o *openSpan) end(err error) {
	o.running = false
	o.record.End, o.record.Failed = time.Now(), err != nil
	o.t.mu.Lock()
	defer o.t.mu.Unlock()
	for _, r := range o.t.active {
		if !o.record.Start.Before(r.start) {
			r.spans.add(o.record)
		}
	}
}

func (o *openSpan) close(err error) {
	if o.running {
		o.end(err)
	}
	o.t.mu.Lock()
	defer o.t.mu.Unlock()
	o.t.rows[o.record.Worker] = false
}
