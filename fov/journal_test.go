package fov_test

import (
	"slices"
	"testing"

	"github.com/vicinity/vicinity/fov"
	"github.com/vicinity/vicinity/internal/testkit/faultdisk"
	"github.com/vicinity/vicinity/zones"
)

// Observers that are logged whole, as docs/saving.md shows, are recovered with what they last saw.
func TestObserversInAJournal(t *testing.T) {
	disk := faultdisk.New(nil)
	open := func() (*rig, *zones.Journal) {
		r := newRig(t)
		section := r.Section("views", nil)
		section.Changes = section.Save
		section.Merge = func(_ []byte, changes [][]byte) ([]byte, error) { return changes[len(changes)-1], nil }
		disk.Serve(r.index)
		j, err := r.index.OpenJournal("memory", zones.JournalOptions{}, section)
		r.ok(err)
		r.tick = j.Recovery().Tick
		return r, j
	}
	r, j := open()
	r.ok(r.Put(1, fov.Observer{Shape: around}))
	r.at(2, 1, 1)
	r.sees(2)
	j.Record()
	r.at(3, 2, 2)
	r.sees(2, 3)
	j.Record()
	r.at(4, 3, 3)
	r.sees(2, 3, 4) // in a tick that is lost
	r.ok(j.Close())

	r, j = open()
	r.at(2, 50, 50)
	r.at(4, 3, 3)
	got := r.sees(3, 4)
	if r.tick != 3 || got.Seen[0].Change != fov.Unchanged || got.Seen[1].Change != fov.Appeared || !slices.Equal(got.Disappeared, []zones.Hit{{ID: 2}}) {
		t.Errorf("tick %d: %+v", r.tick, got)
	}
	r.ok(j.Close())
}
