package fov

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vicinity/vicinity/deps"
)

// catalog is the registered components and rules. Once published it never changes.
type catalog struct {
	components []component
	shareable  Selection
	encodable  Selection
	portable   Selection        // handed over with their entries
	stores     []*deps.Resource // of the components
	rules      map[string]func(state []byte) (test, error)
	access     deps.Access // of an evaluation
}

// register publishes a changed copy of the catalog.
func (v *Views) register(kind, name string, change func(*catalog) error) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	k := *v.catalog.Load()
	k.rules = maps.Clone(k.rules)
	if len(name) == 0 || len(name) > 255 {
		return fmt.Errorf("%w a %s with a name of %d bytes", ErrRegister, kind, len(name))
	}
	if err := change(&k); err != nil {
		return fmt.Errorf("%w %s %q: %w", ErrRegister, kind, name, err)
	}
	v.catalog.Store(&k)
	return nil
}

func (k *catalog) add(c component, store *deps.Resource, shareable bool) {
	bit := Selection(1) << len(k.components)
	k.components = append(slices.Clip(k.components), c)
	if shareable {
		k.shareable |= bit
	}
	if c.remove != nil {
		k.portable |= bit
	}
	if store != nil && !slices.Contains(k.stores, store) {
		k.stores = append(slices.Clip(k.stores), store)
		k.access.Reads = append(slices.Clip(k.access.Reads), store)
	}
}

// tagged returns the number of the component with a tag, or -1.
func (k *catalog) tagged(tag uint32) int {
	for i := range k.components {
		if k.components[i].tag == tag {
			return i
		}
	}
	return -1
}

// bind returns p ready to call, with a copy of its state that nobody else has.
func (k *catalog) bind(p Predicate) (test, error) {
	if p.rule == "" {
		return nil, nil
	}
	bind, ok := k.rules[p.rule]
	if !ok {
		return nil, fmt.Errorf("%w: %.255q", ErrNoRule, p.rule)
	}
	t, err := bind([]byte(p.state))
	if err != nil {
		return nil, fmt.Errorf("%w: the state for rule %q: %w", ErrObserver, p.rule, err)
	}
	return t, nil
}

// all returns the selection of every component.
func (k *catalog) all() Selection { return 1<<len(k.components) - 1 }
