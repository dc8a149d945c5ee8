package journal

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/vicinity/vicinity/internal/savefile"
)

// FeedSection names the feed in checkpoints and records.
const FeedSection = "vicinity.feed"

// NumberError refuses a number that the feed no longer has, or has not shown.
type NumberError string

func (e NumberError) Error() string { return string(e) }

func refuseNumber(format string, number, bound uint64) error {
	return NumberError(fmt.Sprintf(format, number, bound))
}

// Batch is some events of one evaluation. Nothing changes it once it is appended.
type Batch struct {
	Section string
	Tick    uint64
	First   uint64 // the number of its first event
	Count   uint64
	Data    []byte // in the encoding of package trigger
}

func (b *Batch) last() uint64 { return b.First + b.Count - 1 }

// size is about the memory that b takes.
func (b *Batch) size() int { return len(b.Data) + len(b.Section) + 64 }

// feed is the events that are not acknowledged. Each number is that of the last event
// to be appended or acknowledged, and then of the last for which that is on disk.
type feed struct {
	batches       []Batch
	size          int
	last, shown   uint64
	acking, acked uint64
	changed       chan struct{} // closed when there is news for a reader that waits
}

func (f *feed) add(batches []Batch) {
	for i := range batches {
		f.last, f.size = batches[i].last(), f.size+batches[i].size()
	}
	f.batches = append(f.batches, batches...)
}

func (f *feed) show(shown, acked uint64) {
	if shown != f.shown {
		f.wake()
	}
	f.shown, f.acked = shown, acked
	for len(f.batches) > 0 && f.batches[0].last() <= acked {
		f.size -= f.batches[0].size()
		f.batches[0], f.batches = Batch{}, f.batches[1:]
	}
	if len(f.batches) == 0 {
		f.batches = nil
	}
}

func (f *feed) wake() {
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

// Number gives a tick's events their numbers, and adds them to its record. The same
// goroutine must append that record before another is numbered.
func (l *Log) Number(events []Batch, d *savefile.Draft) error {
	if len(events) == 0 {
		return nil
	}
	l.mu.Lock()
	last := l.feed.last
	l.mu.Unlock()
	for i := range events {
		events[i].First, last = last+1, last+events[i].Count
	}
	data := encodeFeed(0, last, events)
	if len(data) > savefile.MaxSectionSize {
		return fmt.Errorf("%w: a tick's events have %d bytes, and the limit is %d", savefile.ErrTooLarge, len(data), savefile.MaxSectionSize)
	}
	d.Section(FeedSection, data)
	return nil
}

// Read waits until the event with some number is shown, and returns batches from the one
// that has it. The number 0 stands for the first that is not acknowledged.
func (l *Log) Read(ctx context.Context, from uint64, most int) (_ []Batch, first uint64, _ error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := &l.feed; ; {
		switch first = cmp.Or(from, f.acking+1); {
		case first <= f.acking:
			return nil, 0, refuseNumber("event %d has been acknowledged, as have all up to %d", first, f.acking)
		case first > f.shown+1:
			return nil, 0, refuseNumber("event %d is past the next, which is %d", first, f.shown+1)
		case first <= f.shown:
			return f.from(first, most), first, nil
		case l.err != nil:
			return nil, 0, l.err
		case ctx.Err() != nil:
			return nil, 0, ctx.Err()
		case f.changed == nil:
			f.changed = make(chan struct{})
		}
		changed := f.changed
		l.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
}

// from returns the shown batches that have the events from first on, or enough for so many.
func (f *feed) from(first uint64, most int) []Batch {
	lo, _ := slices.BinarySearchFunc(f.batches, first, func(b Batch, n uint64) int { return cmp.Compare(b.last(), n) })
	hi := lo
	for hi < len(f.batches) && f.batches[hi].First <= min(f.shown, first+uint64(most)-1) {
		hi++
	}
	return slices.Clone(f.batches[lo:hi])
}

// Acknowledge drops the events up to some number, and returns once that is on disk.
func (l *Log) Acknowledge(number uint64) error {
	g, err := l.acknowledge(number)
	if g == nil {
		return err
	}
	return g.Wait()
}

func (l *Log) acknowledge(number uint64) (*Group, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch f := &l.feed; {
	case number > f.shown:
		return nil, refuseNumber("event %d is past the last, which is %d", number, f.shown)
	case number <= f.acked:
		return nil, nil
	case l.err != nil:
		return nil, l.err
	}
	l.feed.acking = max(l.feed.acking, number)
	d := savefile.NewDraft()
	d.Section(FeedSection, encodeFeed(number, 0, nil))
	d.End()
	return l.append(d), nil
}

// encodeFeed gives the numbers of the last acknowledged event and of the last of all,
// either 0 for no news, and then the batches that lead up to that.
func encodeFeed(acked, last uint64, batches []Batch) []byte {
	size := 2 * binary.MaxVarintLen64
	for i := range batches {
		size += batches[i].size()
	}
	data := binary.AppendUvarint(binary.AppendUvarint(make([]byte, 0, size), acked), last)
	for _, b := range batches {
		for _, n := range [...]uint64{b.First, b.Count, b.Tick, uint64(len(b.Section)), uint64(len(b.Data))} {
			data = binary.AppendUvarint(data, n)
		}
		data = append(append(data, b.Section...), b.Data...)
	}
	return data
}

// read applies what encodeFeed wrote, and reports whether it follows on without a gap.
func (f *feed) read(data []byte, checkpoint bool) bool {
	ok := true
	next := func(limit int64) uint64 {
		n, size := binary.Uvarint(data)
		if ok = ok && size > 0 && n <= uint64(limit); !ok {
			return 0
		}
		data = data[size:]
		return n
	}
	acked, last := next(math.MaxInt64), next(math.MaxInt64)
	if checkpoint {
		f.last = acked
	}
	for ok && len(data) > 0 {
		b := Batch{First: next(math.MaxInt64), Count: next(math.MaxInt32), Tick: next(-1)}
		name, size := next(savefile.MaxName), next(savefile.MaxSectionSize)
		// A checkpoint may start with batches that are acknowledged, or partly so.
		follows := b.First == f.last+1 || checkpoint && f.batches == nil && b.First > 0 && b.First <= acked
		if !ok || !follows || b.Count == 0 || name+size > uint64(len(data)) {
			return false
		}
		b.Section, b.Data, data = string(data[:name]), slices.Clone(data[name:][:size]), data[name+size:]
		f.add([]Batch{b})
	}
	f.acking = max(f.acking, acked)
	return ok && f.acking <= f.last && (last == 0 || last == f.last)
}
