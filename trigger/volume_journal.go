package trigger

import (
	"slices"

	"github.com/vicinity/vicinity/internal/codec"
	"github.com/vicinity/vicinity/internal/eval"
	"github.com/vicinity/vicinity/zones"
)

// volumeJournal is the records of a shard that would save otherwise than they were last
// logged. The shard's lock guards it.
type volumeJournal struct {
	on       bool // Changes has been called
	unlogged []*volumeRecord
}

func (j *volumeJournal) note(r *volumeRecord) {
	if j.on && !r.unlogged {
		r.unlogged, j.unlogged = true, append(j.unlogged, r)
	}
}

// writeChanges writes the ID of each changed volume, and then the volume as a save has
// it, or false if a save would leave it out.
func (vs *Volumes) writeChanges(w *codec.Writer, _ string) {
	seq, staged := vs.hub.Cut.Seq, vs.layer.Options().Mode == zones.SingleVersion
	if !vs.shards[0].journal.on { // only this function writes it
		vs.startJournal(seq)
	}
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		had := len(s.journal.unlogged)
		s.journal.unlogged = slices.DeleteFunc(s.journal.unlogged, func(r *volumeRecord) bool {
			size := len(w.Uint(r.ID).Data)
			if r.write(w, seq, false, staged); len(w.Data) == size {
				w.Bool(false)
			}
			r.unlogged = r.awaitsCut(seq) // it is saved otherwise once a cut has it
			return !r.unlogged
		})
		if eval.Oversized(cap(s.journal.unlogged), had) {
			s.journal.unlogged = eval.Trim(s.journal.unlogged)
		}
		s.mu.Unlock()
	}
}

func (r *volumeRecord) awaitsCut(seq uint64) bool { return r.dirty || seq < r.place.from }

func (vs *Volumes) startJournal(seq uint64) {
	for i := range vs.shards {
		s := &vs.shards[i]
		s.mu.Lock()
		s.journal.on = true
		s.mu.Unlock()
	}
	for id, r := range vs.byID.Range {
		s := vs.lock(id)
		if r.awaitsCut(seq) {
			s.journal.note(r)
		}
		s.mu.Unlock()
	}
}

// volumeMerger is an [eval.Merger].
type volumeMerger struct {
	layer   uint64
	records []*volumeRecord // nil where one has gone
	places  map[uint64]int  // in records
}

func newVolumeMerger() eval.Merger { return &volumeMerger{places: map[uint64]int{}} }

func (m *volumeMerger) Saved(r *codec.Reader, version uint64) {
	for m.layer = r.Uint(); r.Bool(); {
		v := readVolume(r, version)
		m.set(v.ID, v)
	}
}

func (m *volumeMerger) Change(r *codec.Reader, version uint64) {
	for len(r.Data) > 0 {
		if id := r.Uint(); r.Bool() {
			m.set(id, readVolume(r, version))
		} else {
			m.set(id, nil)
		}
	}
}

func (m *volumeMerger) set(id uint64, v *volumeRecord) {
	if i, known := m.places[id]; known {
		m.records[i] = v
	} else if v != nil {
		m.places[id], m.records = len(m.records), append(m.records, v)
	}
}

func (m *volumeMerger) Write(w *codec.Writer) {
	w.Uint(m.layer)
	for _, v := range m.records {
		if v != nil {
			v.write(w, 0, false, false)
		}
	}
	w.Bool(false)
}
