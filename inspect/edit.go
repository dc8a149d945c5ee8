package inspect

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/vicinity/vicinity/geom"
)

const maxEditBytes = 4 << 10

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
}

func readEdit(w http.ResponseWriter, r *http.Request) (*edit, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxEditBytes))
	if _, long := errors.AsType[*http.MaxBytesError](err); long {
		return nil, refuse(http.StatusRequestEntityTooLarge, "an edit has at most %d bytes", maxEditBytes)
	}
	e := new(edit)
	if err == nil {
		err = json.Unmarshal(body, e)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the edit: %w", err)
	}
	return e, nil
}

// apply makes all of an edit, or none of it.
func (h *handler) apply(e *edit) error {
	it, badItem := h.world.parseItem(e.Item)
	plane, badPlane := parsePlane(e.Plane)
	if err := errors.Join(badItem, badPlane); err != nil {
		return err
	}
	f, err := h.world.formOf(it)
	if err != nil {
		return err
	}
	if len(e.Set) == 0 && e.Move == nil && e.Resize == nil {
		return errors.New("the edit changes nothing")
	}
	for _, set := range e.Set {
		i := slices.IndexFunc(f.fields, func(f field) bool { return f.name == set.Field })
		if i < 0 || set.Index < 0 || set.Index >= len(f.fields[i].values) {
			return fmt.Errorf("%s has no value %d of %.32q", it, set.Index, set.Field)
		}
		x, err := strconv.ParseFloat(strings.TrimSpace(set.Value), 64)
		if err != nil || math.IsNaN(x) {
			return fmt.Errorf("%s must be a number, not %.32q", set.Field, set.Value)
		}
		*f.fields[i].values[set.Index] = x
	}
	onGround := func(by [2]float64) geom.Vec { return swap(plane, geom.Vec{X: by[0], Y: by[1]}) }
	if e.Move != nil {
		f.move(onGround(*e.Move))
	}
	if e.Resize != nil {
		if f.resize == nil {
			return fmt.Errorf("%s cannot be resized by its corners", it)
		}
		f.resize(onGround(e.Resize[0]), onGround(e.Resize[1]))
	}
	return f.save()
}
