package zones

import (
	"fmt"
	"io"
	"slices"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/jobrun"
	"github.com/vicinity/vicinity/internal/savefile"
	"github.com/vicinity/vicinity/internal/tree"
	"github.com/vicinity/vicinity/internal/tree/store"
	"github.com/vicinity/vicinity/internal/write"
	"github.com/vicinity/vicinity/jobs"
)

// The reasons for refusing a save's content, for use with [errors.Is].
var (
	// ErrCorrupt refuses a save that is damaged, or is no save. One that is cut
	// short also matches [io.ErrUnexpectedEOF].
	ErrCorrupt = savefile.ErrCorrupt
	// ErrVersion refuses a save in a format newer than this build reads.
	ErrVersion = savefile.ErrVersion
	// ErrTooLarge refuses a save past the limits on layers, entries or sections.
	ErrTooLarge = savefile.ErrTooLarge
)

// Load replaces the content of every layer, and the state of the sections, with
// a save, and returns its tick. It reads r up to the save's last byte. Queries
// work as soon as it returns; after an error nothing has changed.
//
// Layers keep their IDs. Where both have a layer with some ID, the name and
// Static must agree, or Load fails with [ErrLayer]. Layers that only the save
// has are added, and those that only the index has are emptied. Saved sections
// that are not given are skipped; a given one that was not saved fails with
// [ErrNoSection].
//
// Load reads and builds while the index runs on, and then switches over in one
// writer job, which drops staged writes and makes open transactions conflict.
// It waits for that job, so do not call it from one that uses the index's or a
// section's resource. An index that keeps a journal refuses it with [ErrLocked].
func (x *Index) Load(r io.Reader, sections ...Section) (tick uint64, err error) {
	tick, err = x.load(r, sections, func() error { return nil })
	return tick, failed("load", err)
}

// loadedLayer is a layer that is built and not yet in the index.
type loadedLayer struct {
	opts        LayerOptions
	tree        *tree.Tree
	cut, latest store.View
}

// load calls atEnd after the save's last byte, for its verdict on the rest.
func (x *Index) load(r io.Reader, sections []Section, atEnd func() error) (uint64, error) {
	writes, err := x.guards(sections, false)
	if err != nil {
		return 0, err
	}
	if err := x.loadable(); err != nil {
		return 0, err
	}
	save, err := savefile.Read(r, func(name string) bool {
		return slices.ContainsFunc(sections, func(s Section) bool { return s.Name == name })
	})
	if err != nil {
		return 0, err
	}
	if err := atEnd(); err != nil {
		return 0, err
	}
	layers, err := x.buildLayers(save)
	if err != nil {
		return 0, err
	}
	installs, err := decodeSections(save, sections)
	if err != nil {
		return 0, err
	}
	err = deps.Go(x.hub.Sched, deps.Access{Writes: writes, Options: jobs.Options{Name: x.hub.JobName("zones.Load")}}, func() error {
		if err := x.withLayersLocked(layers, func(locked []*Layer) { x.switchOver(save.Tick, locked, layers) }); err != nil {
			return err
		}
		for _, install := range installs {
			install()
		}
		return nil
	}).Wait()
	if err != nil {
		return 0, err
	}
	return save.Tick, nil
}

func decodeSections(save *savefile.Save, sections []Section) (installs []func(), _ error) {
	for _, s := range sections {
		data, saved := save.Sections[s.Name]
		if !saved {
			return nil, &SectionError{s.Name, ErrNoSection}
		}
		install, err := s.Load(data)
		if err != nil {
			return nil, &SectionError{s.Name, err}
		}
		if install != nil {
			installs = append(installs, install)
		}
	}
	return installs, nil
}

func (x *Index) buildLayers(save *savefile.Save) ([]loadedLayer, error) {
	layers := make([]loadedLayer, len(save.Layers))
	for i, saved := range save.Layers {
		o := LayerOptions{Name: saved.Name, Static: saved.Static, Margin: saved.Margin}
		if saved.Versioned {
			o.Mode = Versioned
		}
		if err := o.check(); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
		}
		layers[i].opts = o
	}
	running := *x.layers.Load()
	if err := matchLayers(running, layers); err != nil {
		return nil, err
	}
	runner := jobrun.NewRunner(x.hub.Sched, x.hub.JobName("zones.load"))
	for i := range layers {
		l, saved := &layers[i], &save.Layers[i]
		if i < len(running) {
			l.opts = running[i].opts
		}
		// Not a successor: the layer may not exist yet, and nothing is compared across a load.
		l.tree = x.newTree(LayerID(i), l.opts)
		refusals := l.tree.Apply(runner, saved.Entries)
		l.cut, saved.Entries = l.tree.Publish(), nil
		// The cut is not pinned yet. It is safe as this is the only write after it.
		refusals = append(refusals, l.tree.Apply(runner, saved.Changes)...)
		l.latest, saved.Changes = l.tree.Publish(), nil
		if len(refusals) > 0 {
			r := refusals[0]
			return nil, fmt.Errorf("%w: layer %q: %s", ErrCorrupt, saved.Name, write.Describe(r.Op, r.ID, r.Err).Error())
		}
	}
	return layers, nil
}

// matchLayers refuses to renumber layers, since sections and the program's own
// data hold their IDs.
func matchLayers(running []*Layer, saved []loadedLayer) error {
	for i, l := range running[:min(len(running), len(saved))] {
		switch o := saved[i].opts; {
		case o.Name != l.opts.Name:
			return fmt.Errorf("%w: layer %d is %q in the save and %q in the index; add layers in the saved order, or after loading", ErrLayer, i, o.Name, l.opts.Name)
		case o.Static != l.opts.Static:
			return fmt.Errorf("%w %q: Static is %t in the save and %t in the index", ErrLayer, o.Name, o.Static, l.opts.Static)
		}
	}
	return nil
}

// withLayersLocked adds the loaded layers that the index lacks, and calls change with
// all layers locked. Only a writer job may call it.
func (x *Index) withLayersLocked(loaded []loadedLayer, change func([]*Layer)) error {
	x.layersMu.Lock()
	defer x.layersMu.Unlock()
	if err := x.loadable(); err != nil {
		return err
	}
	if err := matchLayers(*x.layers.Load(), loaded); err != nil {
		return err // a layer was added while the save was being built
	}
	for i := len(*x.layers.Load()); i < len(loaded); i++ {
		x.addLayer(loaded[i].opts)
	}
	layers := *x.layers.Load()
	for _, l := range layers {
		l.mu.Lock()
		defer l.mu.Unlock()
	}
	return x.mutate(func() error {
		change(layers)
		return nil
	})
}

// switchOver publishes what was loaded. The caller has locked the layers.
func (x *Index) switchOver(tick uint64, layers []*Layer, loaded []loadedLayer) {
	for i, l := range layers {
		l.queue.Discard(l.runner)
		if i == len(loaded) {
			empty := l.tree.Successor()
			loaded = append(loaded, loadedLayer{tree: empty, cut: empty.Publish(), latest: empty.Publish()})
		}
		l.lifetimes.noteLoaded(&loaded[i])
	}
	x.publishCut(false, func(w *cut.World) {
		w.Tick = tick
		for i := range loaded {
			w.Layers[i].View = loaded[i].latest
			w.Layers[i].Commits++
		}
	})
	// Snapshots have gone straight to the latest state. The cut is put back to
	// the saved one, and pinned before any layer's lock lets a writer reuse it.
	saved := x.hub.Cut.Now.Clone()
	for i, l := range layers {
		saved.Layers[i].View = loaded[i].cut
		l.tree, l.history = loaded[i].tree, history{replaced: saved.Layers[i].Commits}
	}
	x.fence.now.Show(saved)
	x.hub.Cut.Now = saved
	x.hub.Expired = cut.Expired{}
	x.fence.forgetReports()
}

// forgetReports keeps the ticks that a load undid from being taken for new ones.
func (f *fence) forgetReports() {
	f.mu.Lock()
	defer f.mu.Unlock()
	clear(f.rejected)
	f.made = 0
}
