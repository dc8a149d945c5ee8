package zones

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/jobs"
)

// mostLogs bounds the files that restarts add, one each, between two checkpoints.
const mostLogs = 16

var errHasJournal = fmt.Errorf("the index is %w", ErrLocked)

// sectionLeftOut matches ErrSection without its text, as nothing is malformed.
type sectionLeftOut struct{}

func (sectionLeftOut) Error() string {
	return "the journal has it, so OpenJournal must be given it too, or it would be lost"
}
func (sectionLeftOut) Unwrap() error { return ErrSection }

// OpenJournal makes the index and the sections durable in dir, which it creates if need
// be. From then on a [Versioned] commit is on disk when it returns, and
// [Journal.Record] does the same for a tick.
//
// If dir holds a journal, the index and the sections are replaced as by [Index.Load],
// with the last durable tick and the commits since. Otherwise the journal starts from
// their present state, as does a section that is new to it. Every section that it has
// must be given. Damage fails with [ErrCorrupt], a newer format with [ErrVersion] and
// a directory in use with [ErrLocked], and then nothing has changed.
//
// It waits for a writer job, as Load does.
func (x *Index) OpenJournal(dir string, o JournalOptions, sections ...Section) (*Journal, error) {
	j := &Journal{link: x.link, index: x, opts: o, sections: slices.Clone(sections)}
	if err := j.open(dir); err != nil {
		return nil, failed("open journal "+dir, err)
	}
	return j, nil
}

func (j *Journal) open(dir string) error {
	x := j.index
	resources, err := j.guards()
	if err := cmp.Or(err, x.loadable()); err != nil {
		return err
	}
	if dir == "" {
		return fmt.Errorf("%w: the directory has no name", fs.ErrInvalid)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	var files journal.Files = journal.Dir(dir)
	if wrap := x.hub.Journal.Wrap; wrap != nil {
		files = wrap(files)
	}
	found, err := journal.Recover(files, x.hub.Kernels)
	if err != nil {
		return err
	}
	unlock := found.Close
	defer func() { _ = unlock() }() // after an error, or a section's panic
	state, err := j.prepare(found)
	if err != nil {
		return err
	}
	if err := j.startLog(found); err != nil {
		return err
	}
	unlock = j.log.Close
	if err := j.start(state, resources); err != nil {
		return err
	}
	unlock = func() error { return nil }
	return nil
}

// guards checks the sections, and returns their resources together with the index's.
func (j *Journal) guards() ([]*deps.Resource, error) {
	for _, s := range j.sections {
		switch {
		case s.Name == journal.FeedSection:
			return nil, &SectionError{s.Name, fmt.Errorf("%w: the name is the journal's own", ErrSection)}
		case s.Changes != nil && s.Merge == nil:
			return nil, &SectionError{s.Name, fmt.Errorf("%w: it has Changes and no Merge function", ErrSection)}
		}
	}
	if _, err := j.index.guards(j.sections, false); err != nil {
		return nil, err
	}
	return j.index.guards(append(slices.Clip(j.sections), feedSection(nil)), true)
}

func (j *Journal) keeps(section string) bool {
	return slices.ContainsFunc(j.sections, func(s Section) bool { return s.Name == section })
}

func feedSection(c *journal.Checkpoint) Section {
	return Section{Name: journal.FeedSection, Save: func() ([]byte, error) { return c.Feed(), nil }}
}

// recovered is a journal's state, built and not yet in the index.
type recovered struct {
	layers     []loadedLayer
	installs   []func()
	written    map[*Layer][]uint64 // since the cut, where entries expire
	checkpoint bool                // the directory's own is no base for what will be logged
}

func (j *Journal) prepare(found *journal.Recovered) (state recovered, err error) {
	save := found.Save
	if save == nil {
		return recovered{checkpoint: true}, nil
	}
	j.recovery = Recovery{Found: true, Tick: save.Tick, TornBytes: found.Torn}
	for _, name := range slices.Sorted(maps.Keys(save.Sections)) {
		if !j.keeps(name) {
			return state, &SectionError{name, sectionLeftOut{}}
		}
	}
	var known []Section
	for _, s := range j.sections {
		data, saved := save.Sections[s.Name]
		if changes := found.Changes[s.Name]; len(changes) > 0 && s.Merge == nil {
			return state, &SectionError{s.Name, fmt.Errorf("%w: the journal has its changes, and it has no Merge function", ErrSection)}
		} else if len(changes) > 0 {
			if save.Sections[s.Name], err = s.Merge(data, changes); err != nil {
				return state, &SectionError{s.Name, err}
			}
		}
		if saved {
			known = append(known, s)
		}
	}
	state.checkpoint = len(known) < len(j.sections) || found.Logs >= mostLogs
	state.written = make(map[*Layer][]uint64)
	for i, l := range *j.index.layers.Load() {
		if i < len(save.Layers) && l.lifetimes.expiry.Load() != nil {
			for _, c := range save.Layers[i].Changes {
				state.written[l] = append(state.written[l], c.IDs()...)
			}
		}
	}
	if state.layers, err = j.index.buildLayers(save); err == nil {
		state.installs, err = decodeSections(save, known)
	}
	return state, err
}

func (j *Journal) startLog(found *journal.Recovered) (err error) {
	j.opts.BacklogLimit = cmp.Or(max(j.opts.BacklogLimit, 0), defaultBacklog)
	j.log, err = found.Start(journal.Options{
		Backlog: j.opts.BacklogLimit, Failed: ErrJournal, Closed: ErrClosed,
		DiskBehind: backlogError("the disk is too far behind the journal"),
		FeedFull:   backlogError("too many of the feed's events are unacknowledged"),
		Refuse: func(reason error) {
			if j.index.journal.Load() == j {
				j.index.hub.Journal.Refuse(failed("write", reason))
			}
		},
	})
	j.recorder = cut.Recorder{Log: j.log, Feed: j.opts.Feed, Gathered: func(bytes int) { j.gather(bytes, true) }}
	j.close = sync.OnceValue(j.shutDown)
	return err
}

// start puts the state in place, and makes j the index's journal. If it fails after
// that, the index takes no more writes.
func (j *Journal) start(state recovered, resources []*deps.Resource) error {
	x := j.index
	j.resource.Name = "zones.Journal"
	j.access = deps.Access{Reads: resources, Writes: []*deps.Resource{&j.resource}}
	j.access.Name = x.hub.JobName("zones.Record")
	j.changes.init(x)
	j.setLogSize()
	var first *pendingCheckpoint
	access := deps.Access{Writes: append(slices.Clip(resources), &j.resource), Options: jobs.Options{Name: x.hub.JobName("zones.OpenJournal")}}
	err := deps.Go(x.hub.Sched, access, func() (err error) {
		if err := j.attach(state); err != nil {
			return err
		}
		j.changes.start()
		j.followFeed(true)
		if err := j.sectionChanges(func(string, []byte) {}); err != nil || !state.checkpoint {
			return err
		}
		first = j.fixCheckpoint(j.log.Opening)
		return first.saveSections()
	}).Wait()
	if first != nil {
		err = first.write(err)
	}
	if x.journal.Load() == j {
		err = j.log.Fail(err)
		j.log.Run() // also after a failure, which it passes on to any commit that waits
	}
	return err
}

// attach sets the index's journal while the layers are locked, so that each commit is
// either in the state that the journal starts from or in its log.
func (j *Journal) attach(state recovered) error {
	x := j.index
	set := func() {
		x.hub.Journal.Recorder = &j.recorder
		x.journal.Store(j)
	}
	if !j.recovery.Found {
		return x.withLayersLocked(nil, func([]*Layer) { set() })
	}
	err := x.withLayersLocked(state.layers, func(layers []*Layer) {
		x.switchOver(j.recovery.Tick, layers, state.layers)
		set()
	})
	if err != nil {
		return err
	}
	for _, install := range state.installs {
		install()
	}
	for l, ids := range state.written {
		l.noteRecovered(ids)
	}
	return nil
}

// loadable returns the reason why the index's content may not be replaced, if there is one.
func (x *Index) loadable() error {
	if err := x.writable(); err != nil || x.journal.Load() == nil {
		return err
	}
	return errHasJournal
}
