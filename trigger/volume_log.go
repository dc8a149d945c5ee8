package trigger

import (
	"cmp"
	"slices"

	"github.com/vicinity/vicinity/internal/eval"
)

// syncLog is the volumes that the last few cuts changed. The index's own changes leave
// out one that turned and kept its box.
type syncLog struct {
	from uint64 // it has every change after this cut
	list []syncedVolume
}

type syncedVolume struct {
	id  uint64
	seq uint64 // the first cut to have the change
}

func (l *syncLog) add(ids []uint64, seq uint64) {
	l.list = slices.Grow(l.list, len(ids))
	for _, id := range ids {
		l.list = append(l.list, syncedVolume{id, seq})
	}
}

// since returns the volumes that changed after a cut, some perhaps several times, and
// whether that is all of them.
func (l *syncLog) since(seq uint64) ([]syncedVolume, bool) {
	i, _ := slices.BinarySearchFunc(l.list, seq+1, func(v syncedVolume, seq uint64) int { return cmp.Compare(v.seq, seq) })
	return l.list[i:], seq >= l.from
}

// makeRoom drops the oldest changes, of cuts up to seq, if the log would grow too long
// for so many volumes.
func (l *syncLog) makeRoom(seq uint64, changes, volumes int) {
	room := volumes/16 + 1024
	if over := len(l.list) + changes - room; over > 0 && len(l.list) > 0 {
		l.from = min(seq, l.list[min(over+room/2, len(l.list))-1].seq)
	}
	if kept, _ := l.since(l.from); len(kept) < len(l.list) || eval.Oversized(cap(l.list), len(kept)+changes) {
		l.list = append(eval.Reuse(l.list, len(kept)+changes), kept...)
	}
}
