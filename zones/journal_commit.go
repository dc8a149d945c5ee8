package zones

import (
	"errors"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
)

// loggedCommit is the journal's part in a layer's running commit. The layer's lock guards it.
type loggedCommit struct {
	// withTick says that the commit is a part of a tick, as those of volumes are. It does
	// not wait for the disk, and is recovered only with that tick.
	withTick bool
	group    *journal.Group
	size     int
}

// mutateDurably is [Layer.mutate] for a commit. It returns once a journal has that on
// disk, and waits with the lock released, so that other commits can share the sync.
func (l *Layer) mutateDurably(withTick bool, change func() error) error {
	var logged loggedCommit
	err := l.mutate(func() error {
		l.logged.withTick = withTick
		err := change()
		logged, l.logged = l.logged, loggedCommit{}
		return err
	})
	if logged.group == nil {
		return err
	}
	if l.index.journal.Load().gather(logged.size, withTick); withTick {
		return err
	}
	if failure := logged.group.Wait(); failure != nil {
		return errors.Join(failed("commit", failure), err)
	}
	return err
}

// publishView publishes a layer's next view, after logging it if it is a commit for a
// journal. The caller holds l.mu.
func (l *Layer) publishView(view store.View) cut.Layer {
	if j := l.index.journal.Load(); j != nil && l.opts.Mode == Versioned {
		before := l.current()
		d := savefile.NewDraft()
		encodeCommit(d, int(l.id), &before.View, view)
		if keys := l.lifetimes.keys.Load(); keys != nil {
			if name, data := (*keys).forCommit(); j.keeps(name) {
				d.Section(name, data)
			}
		}
		d.EndCommit(int(l.id), before.Commits+1, l.logged.withTick)
		l.logged.size = d.Size()

		j.order.Lock()
		defer j.order.Unlock()
		if int(l.id) >= j.described {
			layers := savefile.NewDraft()
			j.describeLayers(layers, 0)
			layers.End()
			j.log.Append(layers)
		}
		l.logged.group = j.log.Append(d)
		j.commits.Add(1)
	}
	return l.index.publish(func(w *cut.World) {
		w.Layers[l.id].View = view
		w.Layers[l.id].Commits++
	}).Layers[l.id]
}

// encodeCommit logs what a commit left of each entry, so that a replay has no write to refuse.
func encodeCommit(d *savefile.Draft, layer int, before *store.View, after store.View) {
	if before.Base != after.Base {
		encodeChanges(&d.Writer, layer, query.Diff{From: before, To: &after})
		return
	}
	// A Diff would look at all of the view's log, and not only at these records.
	for i := before.Logged; i < after.Logged; i++ {
		if r := &after.Log.Records[i]; r.Last(after.Logged) {
			c := query.Change{New: r.Record, Is: r.Present}
			if c.Old, c.Was = before.Get(r.ID); c.Was || c.Is {
				kind, record := savedChange(&c)
				d.Change(layer, kind, record)
			}
		}
	}
}
