package zones

import (
	"errors"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/tree/query"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// layerJournal is a layer's part in the journal. The layer's lock guards it.
type layerJournal struct {
	// withTick says that the running commit is a part of a tick, as those of volumes are. It
	// does not wait for the disk, and is recovered only with that tick.
	withTick bool
	size     int            // of the running commit's record
	group    *journal.Group // has the layer's last commit

	// A crash brings back what an unrecorded tick removed. So a commit logs its removals
	// also where it finds the entry gone, and one that clears the layer logs that tick's.
	removals   []uint64 // the running commit's
	unrecorded []uint64 // of ticks, unless the journal has made a record since
	records    uint64   // that it had made by then
}

// mutateLogged is [Layer.mutate] for a commit. It returns the group to wait for, if any.
// Even a commit that changes nothing rests on the layer's last one.
func (l *Layer) mutateLogged(withTick bool, change func() error) (group *journal.Group, err error) {
	size := 0
	err = l.mutate(func() error {
		l.logged.withTick = withTick
		err := change()
		size, l.logged.size, l.logged.withTick = l.logged.size, 0, false
		if !withTick && (size > 0 || err == nil) {
			group = l.logged.group
		}
		return err
	})
	if size > 0 {
		l.index.journal.Load().gather(size, withTick)
	}
	return group, err
}

// mutateDurably also waits for the disk, with the lock released, so that other commits
// can share the sync.
func (l *Layer) mutateDurably(withTick bool, change func() error) error {
	return awaitCommit(l.mutateLogged(withTick, change))
}

func awaitCommit(group *journal.Group, err error) error {
	if group == nil {
		return err
	}
	if failure := group.Wait(); failure != nil {
		return errors.Join(failed("commit", failure), err)
	}
	return err
}

// jobCommit is the commit of a writer job. The job's handle waits for the disk in its
// place, since the next fence waits for the job.
type jobCommit struct{ group *journal.Group }

// newJobCommit returns nil unless the layer's commits are logged.
func (l *Layer) newJobCommit() *jobCommit {
	if !l.logsCommits() {
		return nil
	}
	return new(jobCommit)
}

func (l *Layer) logsCommits() bool { return l.opts.Mode == Versioned && l.index.journal.Load() != nil }

// handle returns one that is done when the job is, and its commit is on disk.
func (c *jobCommit) handle(job jobs.Handle) jobs.Handle {
	if c == nil {
		return job
	}
	durable := new(jobs.Promise)
	job.OnDone(func(err error) {
		go func() { durable.Complete(awaitCommit(c.group, err)) }()
	})
	return jobs.Combine(durable.Handle(), job.OrderOnly())
}

// encodeRemovals logs those of the running commit's removals that changed nothing.
func (l *Layer) encodeRemovals(d *savefile.Draft, records uint64, before, after *store.View) {
	s := &l.logged
	if s.records != records {
		s.records, s.unrecorded = records, nil
	}
	if s.withTick {
		s.unrecorded = append(s.unrecorded, s.removals...)
	} else {
		for _, id := range s.removals {
			_, was := before.Get(id)
			if _, is := after.Get(id); !was && !is {
				d.Change(int(l.id), savefile.Removed, &write.Record{ID: id})
			}
		}
	}
	s.removals = nil
}

// publishView publishes a layer's next view, after logging it if it is a commit for a
// journal. The caller holds l.mu.
func (l *Layer) publishView(view store.View) cut.Layer {
	if l.logsCommits() {
		j, before := l.index.journal.Load(), l.current()
		d := savefile.NewDraft()
		encodeCommit(d, int(l.id), &before.View, view)
		l.encodeRemovals(d, j.records.Load(), &before.View, &view)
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
