package bench

import (
	"testing"
)

// Every fence allocates the root that it publishes, which snapshots may keep for ever.
func TestTrueShapesAllocateNothing(t *testing.T) {
	cases, err := Select([]string{"volume-pairs", "occluded-views"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range cases {
		o := small("")
		o.Scene.Entities, o.Cell = 3000, 20
		side := open(t, c, o).Ours
		turn(t, side, 10)
		if n := testing.AllocsPerRun(10, func() {
			if _, err := side.work(); err != nil {
				t.Fatal(err)
			}
		}); n > 1 {
			t.Errorf("%s: a tick makes %v allocations", c.Name, n)
		}
	}
}
