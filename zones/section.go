package zones

import (
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/deps"
	"github.com/vicinity/vicinity/internal/savefile"
)

// Section is state that is saved and loaded with an index, from the same tick.
// Triggers and views each provide one, and users can add their own.
type Section struct {
	// Name must be unique in a save, and 1 to 255 bytes long.
	Name string
	// Resource, if not nil, guards the state: Save runs as its reader, and the
	// function that Load returns runs as its writer.
	Resource *deps.Resource
	// Save returns the state, in at most 1 GiB that nothing changes afterwards.
	// The next fence waits for it, so it should copy and do no I/O.
	Save func() ([]byte, error)
	// Load checks and decodes data, which it may keep, and changes nothing. It
	// runs outside any job. If the whole save proves good, install is called to
	// put the state in place, and cannot fail. A nil install does nothing.
	Load func(data []byte) (install func(), err error)

	// Changes, if not nil, has a [Journal] keep the state from record to record, where it
	// would otherwise come from the last checkpoint. It returns what has changed since
	// its previous call, or nothing, and runs as Save does. What the first call returns
	// is dropped. An error fails the journal.
	Changes func() ([]byte, error)
	// Merge returns what Save would have, given an earlier result of Save and those of
	// Changes since then, in order. It changes nothing. If the state has no Resource and
	// changes between a call of Changes and one of Save, both will have that change.
	Merge func(saved []byte, changes [][]byte) ([]byte, error)
}

var (
	// ErrSection refuses a section whose name is bad or repeated, or whose function is nil.
	// It also refuses to open a journal without one of the sections that it has.
	ErrSection = errors.New("malformed")
	// ErrNoSection refuses a load that names a section which the save lacks.
	ErrNoSection = errors.New("not in the save")
)

// SectionError says which section failed a save or a load, and why.
type SectionError struct {
	Name string
	Err  error
}

// Error names the section and the reason.
func (e *SectionError) Error() string { return fmt.Sprintf("section %q: %v", e.Name, e.Err) }

// Unwrap returns the reason.
func (e *SectionError) Unwrap() error { return e.Err }

// guards checks sections for a save or a load, and returns their resources
// together with the index's.
func (x *Index) guards(sections []Section, saving bool) ([]*deps.Resource, error) {
	if len(sections) > savefile.MaxSections {
		return nil, fmt.Errorf("%w: it has %d sections, and the limit is %d", ErrTooLarge, len(sections), savefile.MaxSections)
	}
	resources, seen := []*deps.Resource{x.Resource()}, make(map[string]bool)
	for _, s := range sections {
		var err error
		switch {
		case s.Name == "" || len(s.Name) > savefile.MaxName:
			err = fmt.Errorf("its name has %d bytes, and needs 1 to %d", len(s.Name), savefile.MaxName)
		case seen[s.Name]:
			err = errors.New("the name is given twice")
		case saving && s.Save == nil:
			err = errors.New("it has no Save function")
		case !saving && s.Load == nil:
			err = errors.New("it has no Load function")
		}
		if err != nil {
			return nil, &SectionError{s.Name, fmt.Errorf("%w: %w", ErrSection, err)}
		}
		if seen[s.Name] = true; s.Resource != nil {
			resources = append(resources, s.Resource)
		}
	}
	return resources, nil
}
