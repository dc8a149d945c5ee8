package savefile

import (
	"io"
	"slices"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/write"
)

// Replay folds logs into a save, so that each tree is built once however long they are.
//
// Like a save, it keeps a cut and the changes since. A tick's record moves the cut on.
// In a Versioned layer that takes in the commits up to the number that the record
// names. In any other the record has the difference from the last cut, so the
// changes since that one are dropped.
type Replay struct {
	save     *Save
	layers   [MaxLayers]layerReplay
	sections map[string][][]byte // each one's changes
	record   record
}

type layerReplay struct {
	cut     rowTable
	since   []row
	commits []commit // which divide since
}

type commit struct {
	number   uint64
	rows     int
	withTick bool // and none has come yet
}

// NewReplay reads the save that the logs start from.
func NewReplay(r io.Reader, kernels kernel.Set) (*Replay, error) {
	p := &Replay{sections: make(map[string][][]byte), record: record{Save: Save{Sections: make(map[string][]byte)}}}
	for i := range p.layers {
		p.layers[i].cut.kernels = kernels
	}
	var err error
	p.save, err = read(r, everySection, func(s *Save, f *frames, kind byte, b []byte) error {
		layer, rows, err := s.decodeRows(f, f.rows[:0], b)
		if f.rows = rows; err != nil {
			return err
		}
		if l := &p.layers[layer]; kind == frameChanges {
			l.add(commit{}, rows)
		} else if !l.cut.put(rows) {
			return s.Layers[layer].tooLarge()
		}
		return nil
	})
	return p, err
}

func (l *layerReplay) add(c commit, rows []row) {
	c.rows = len(rows)
	if n := len(l.since) + len(rows); n > cap(l.since) { // append would copy a long list far more often
		l.since = slices.Grow(l.since, n)
	}
	l.since, l.commits = append(l.since, rows...), append(l.commits, c)
}

// beginLog forgets the numbers of the commits so far, since each process counts for
// itself. Any later cut has them all, but for those whose tick never came.
func (p *Replay) beginLog() {
	for i := range p.layers {
		l := &p.layers[i]
		rows, kept := l.since, l.since[:0]
		for _, c := range l.commits {
			if !c.withTick {
				kept = append(kept, rows[:c.rows]...)
			}
			rows = rows[c.rows:]
		}
		l.since, l.commits = kept, append(l.commits[:0], commit{rows: len(kept)})
	}
}

// apply takes in p.record, whose last frame is given.
func (p *Replay) apply(f *frames, kind byte, b []byte) error {
	r := &p.record
	if r.Layers != nil {
		known := p.save.Layers
		if len(r.Layers) < len(known) || !slices.EqualFunc(known, r.Layers[:len(known)], func(a, b Content) bool { return a.Name == b.Name }) {
			return f.damaged("the layers are not those of the earlier records")
		}
		p.save.Layers = r.Layers
	}
	for name, data := range r.Sections {
		if _, saved := p.save.Sections[name]; !saved {
			return f.damaged("section %q is not in the checkpoint", name)
		}
		p.sections[name] = append(p.sections[name], data)
	}
	switch layers := len(p.save.Layers); {
	case kind == frameTick && r.Layers != nil && len(b)%8 == 0 && len(b) <= 8*layers:
		return p.applyTick(b)
	case kind == frameCommit && len(b) == 10 && int(b[8]) < layers && b[9] <= 1 && len(r.cut.rows) == 0 &&
		!slices.ContainsFunc(r.since.runs, func(run rowRun) bool { return run.layer != int(b[8]) }):
		p.layers[b[8]].add(commit{number: order.Uint64(b), withTick: b[9] == 1}, r.since.rows)
	case kind != frameEnd || len(b)+len(r.cut.rows)+len(r.since.rows) != 0:
		return f.damaged("malformed record")
	}
	return nil
}

func (p *Replay) applyTick(numbers []byte) error {
	r := &p.record
	p.save.Tick = r.Tick
	for i := range p.save.Layers {
		l := &p.layers[i]
		if !p.save.Layers[i].Versioned {
			l.since, l.commits = l.since[:0], l.commits[:0]
		} else if 8*i < len(numbers) && !l.advance(order.Uint64(numbers[8*i:])) {
			return p.save.Layers[i].tooLarge()
		}
		for j := range l.commits {
			l.commits[j].withTick = false
		}
	}
	for layer, rows := range r.cut.all {
		if !p.layers[layer].cut.put(rows) {
			return p.save.Layers[layer].tooLarge()
		}
	}
	for layer, rows := range r.since.all {
		p.layers[layer].add(commit{}, rows)
	}
	return nil
}

// advance moves the commits up to some number into the cut, and reports whether they fit.
func (l *layerReplay) advance(number uint64) bool {
	commits, rows := 0, 0
	for ; commits < len(l.commits) && l.commits[commits].number <= number; commits++ {
		rows += l.commits[commits].rows
	}
	fits := l.cut.put(l.since[:rows])
	l.since, l.commits = slices.Delete(l.since, 0, rows), slices.Delete(l.commits, 0, commits)
	return fits
}

// Finish returns the save that the logs lead to. Its sections are still those of the
// first save, and changes has what the logs add to each, in order.
func (p *Replay) Finish() (_ *Save, changes map[string][][]byte, _ error) {
	p.beginLog()
	for i := range p.save.Layers {
		l, content := &p.layers[i], &p.save.Layers[i]
		for r := range l.cut.all {
			if r.change() != Removed {
				r.replay(Added, &content.Entries)
			}
		}
		since := rowTable{kernels: l.cut.kernels}
		if !since.put(l.since) {
			return nil, nil, content.tooLarge()
		}
		for r := range since.all {
			l.replayChange(r, &content.Changes)
		}
		*l = layerReplay{}
	}
	return p.save, p.sections, nil
}

// replayChange appends the writes that lead from the cut to an ID's last row.
func (l *layerReplay) replayChange(r *row, writes *write.Chunks) {
	switch was, change := l.cut.holds(r.id), r.change(); {
	case change == Removed && !was:
	case !was:
		r.replay(Added, writes)
	case change == Added:
		r.replay(Teleported, writes)
	default:
		r.replay(change, writes)
	}
}
