package store

import (
	"sync/atomic"

	"github.com/vicinity/vicinity/internal/kernel"
	"github.com/vicinity/vicinity/internal/write"
)

// LogSize balances the queries, which scan a log whole, against the
// commits, which share the cost of a new version when it fills.
const LogSize = 2 * PageLanes

// Log is a log of recent commits over a published version. Views share it,
// each seeing a prefix. The writer only appends, and publishes a view after
// the records that it covers, so plain fields below a view's length are safe
// to read. The atomic ones change later too.
type Log struct {
	N, Count int // the writer's: records, and entries with all of them applied

	IDs     [LogSize / PageLanes]kernel.IDs
	Bounds  [LogSize / kernel.Lanes]kernel.Wide // on X and Y; empty for a removal
	Records [LogSize]logRecord
	latest  [4 * LogSize]atomic.Int32 // hashed by ID: 1 + its last record
	seed    uint64
}

type logRecord struct {
	write.Record
	Present  bool
	earlier  int32        // 1 + the previous record of this ID
	replaced atomic.Int32 // 1 + the next record of this ID
	Slot     uint32       // in the base version, or 0
}

// bucket returns where the last record of id is or would be noted, and its content.
func (d *Log) bucket(id uint64) (*atomic.Int32, int32) {
	for at := write.Hash(id, d.seed) >> 32; ; at++ {
		bucket := &d.latest[at%uint64(len(d.latest))]
		// The record is written before the bucket, so even one past the caller's view is whole.
		if i := bucket.Load(); i == 0 || d.Records[i-1].ID == id {
			return bucket, i
		}
	}
}

// find returns the number of the last record of id among the first n, or -1.
func (d *Log) find(id uint64, n int) int {
	_, i := d.bucket(id)
	for int(i) > n {
		i = d.Records[i-1].earlier
	}
	return int(i) - 1
}

// Last reports whether r is the last of its ID among the first n records.
func (r *logRecord) Last(n int) bool {
	next := int(r.replaced.Load())
	return next == 0 || next > n
}

// NewLog returns an empty log over v.
func NewLog(v *Version) *Log { return &Log{Count: v.Count, seed: v.Table.Seed} }

// Add logs a write over v. The caller's step applies it to the entry's record.
func (d *Log) Add(v *Version, id uint64, step func(r write.Record, present bool) (write.Record, bool, error)) error {
	bucket, earlier := d.bucket(id)
	var r write.Record
	var slot uint32
	var existed bool
	if earlier != 0 {
		last := &d.Records[earlier-1]
		r, slot, existed = last.Record, last.Slot, last.Present
	} else if slot = v.Find(id); slot != 0 {
		r, existed = v.Record(slot), true
	}
	r, present, err := step(r, existed)
	if err != nil || !present && !existed {
		return err
	}

	i, b := d.N, emptyExact
	rec := &d.Records[i]
	rec.Record, rec.Present, rec.earlier, rec.Slot = r, present, earlier, slot
	d.IDs[i/PageLanes][i%PageLanes] = r.ID
	if present {
		b = Stored(&r.Box)[0]
		d.Count++
	}
	if existed {
		d.Count--
	}
	for place, c := range b {
		d.Bounds[i/kernel.Lanes][place][i%kernel.Lanes] = c
	}
	d.N++
	if earlier != 0 {
		d.Records[earlier-1].replaced.Store(int32(d.N))
	}
	bucket.Store(int32(d.N))
	return nil
}
