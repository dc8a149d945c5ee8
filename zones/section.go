package zones

import "github.com/vicinity/vicinity/deps"

// Section is state that is saved and loaded with an index, from the same tick.
// Triggers and views each provide one, and users can add their own.
type Section struct {
	// Name must be unique in a save.
	Name string
	// Resource, if not nil, guards the state: Save runs as its reader, and the
	// function that Load returns runs as its writer.
	Resource *deps.Resource
	// Save returns the state. The next fence waits for it, so it should copy and
	// do no I/O.
	Save func() ([]byte, error)
	// Load checks and decodes data, and changes nothing. If the whole save proves
	// good, install is called to put the state in place, and cannot fail.
	Load func(data []byte) (install func(), err error)
}
