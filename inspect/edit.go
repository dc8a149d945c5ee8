package inspect

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

const maxUndos = 100

// edit is the body of edit.json. It carries only what changed, so every other
// number keeps its exact value, and whatever the host has made of it meanwhile.
type edit struct {
	Item string `json:"item"`
	Set  []struct {
		Field string `json:"field"`
		Index int    `json:"index"`
		Value string `json:"value"`
	} `json:"set"`

	// A drag on Plane: of the whole, or of the least and the greatest corner.
	Plane  string         `json:"plane"`
	Move   *[2]float64    `json:"move"`
	Resize *[2][2]float64 `json:"resize"`

	// Undo, if not 0, is the number of an edit to take back, and nothing else counts.
	Undo int `json:"undo"`
}

// edited is the answer to edit.json.
type edited struct {
	Number int `json:"number,omitempty"` // to undo it by
}

// undos can take back the latest edits, by their numbers.
type undos struct {
	last    int
	restore map[int]func() error
}

func (u *undos) add(restore func() error) int {
	if u.restore == nil {
		u.restore = map[int]func() error{}
	}
	u.last++
	u.restore[u.last] = restore
	delete(u.restore, u.last-maxUndos)
	return u.last
}

func (u *undos) undo(number int) error {
	restore := u.restore[number]
	if restore == nil {
		return refuse(http.StatusNotFound, "that edit can no longer be undone")
	}
	delete(u.restore, number)
	return restore()
}

func (h *handler) apply(e *edit) (edited, error) {
	if e.Undo != 0 {
		return edited{}, cause(h.undos.undo(e.Undo))
	}
	f, err := h.fill(e)
	if err == nil {
		err = f.save()
	}
	if err != nil {
		return edited{}, cause(err)
	}
	return edited{h.undos.add(f.restore)}, nil
}

// cause strips an error of what is meant for a programmer: the packages that it came
// through, and advice on which function to call.
func cause(err error) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	if _, reason, ok := strings.Cut(text, geom.ErrInvalid.Error()+": "); ok {
		text, _, _ = strings.Cut(reason, "; ")
	}
	return refuse(statusOf(err), "%s", strings.TrimPrefix(strings.TrimPrefix(text, "trigger: "), "bad region: "))
}

// fill returns an item's form with all of an edit in it, yet to be saved.
func (h *handler) fill(e *edit) (*form, error) {
	it, badItem := parseItem(e.Item)
	plane, badPlane := parsePlane(e.Plane)
	if err := errors.Join(badItem, badPlane); err != nil {
		return nil, err
	}
	f, err := h.world.formOf(it)
	if err != nil {
		return nil, err
	}
	if len(e.Set) == 0 && e.Move == nil && e.Resize == nil {
		return nil, errors.New("the edit changes nothing")
	}
	for _, set := range e.Set {
		i := slices.IndexFunc(f.fields, func(f field) bool { return f.name == set.Field })
		if i < 0 || set.Index < 0 || set.Index >= len(f.fields[i].values) {
			return nil, fmt.Errorf("%s has no value %d of %.32q", it, set.Index, set.Field)
		}
		if err := f.fields[i].set(set.Index, set.Value); err != nil {
			return nil, err
		}
	}
	onGround := func(by [2]float64) geom.Vec { return swap(plane, geom.Vec{X: by[0], Y: by[1]}) }
	if e.Move != nil {
		f.move(onGround(*e.Move))
	}
	if e.Resize != nil {
		if f.resize == nil {
			return nil, fmt.Errorf("%s cannot be resized by its corners", it)
		}
		f.resize(onGround(e.Resize[0]), onGround(e.Resize[1]))
	}
	return f, nil
}
