package scenefile_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vicinity/vicinity/cmd/stress/internal/scenefile"
	"github.com/vicinity/vicinity/geom"
)

func TestTraceIgnoresRowOrder(t *testing.T) {
	at := func(x float64) geom.Box { return geom.Rect(x, 0, x, 0) }
	want := &scenefile.Trace{IDs: []string{"09", "9", "10", "a"}, Rows: []scenefile.Row{
		{Tick: 0, Entity: 1, Box: at(1)}, {Tick: 0, Entity: 3, Box: at(2)}, {Tick: 12, Entity: 0, Box: at(3)},
		{Tick: 12, Entity: 2, Box: at(4)}, {Tick: 1<<53 + 1, Entity: 1, Box: at(5)},
	}}
	rows := []string{"9,0,1,0", "a,0,2,0", "09,12.0,3,0", "10,1.2e+01,4,0", "9,9007199254740993.0,5,0"}
	for range 2 {
		for i := range rows {
			content := "id,Frame,x,y\n" + strings.Join(slices.Concat(rows[i:], rows[:i]), "\n")
			got, err := scenefile.ReadTrace(save(t, content), scenefile.Options{})
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%s\ngave %v, %v", content, got, err)
			}
		}
		slices.Reverse(rows)
	}
}

func TestTraceForms(t *testing.T) {
	want := &scenefile.Trace{IDs: []string{"a"}, Rows: []scenefile.Row{{Tick: 7, Box: geom.Rect(1, 2, 1, 2)}}}
	for _, c := range []struct{ columns, content string }{
		{"id=who,tick=step", "who,step,x,y\na,7,1,2\n"},
		{"tick,id,x,y", "7 a 1 2\n"},
		{"x=3,y=4", "id,tick,p,q\na,7,1,2\n"},
		{"", feature(`"properties":{"id":"a","frame":7},`, aPoint)},
		{"tick=step", feature(`"id":"a","properties":{"step":7},`, aPoint)},
	} {
		got, err := scenefile.ReadTrace(save(t, c.content), scenefile.Options{Columns: c.columns})
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v gave %v, %v", c, got, err)
		}
	}
}

func TestBrokenTraces(t *testing.T) {
	const top = "id,tick,x,y\na,1,0,0\n"
	checkRefused(t, scenefile.ReadTrace, []refused{
		{"no tick", "", "id,x,y\na,1,2\n", invalid, 1, "tick=NAME"},
		{"no ID", "", "tick,x,y\n0,1,2\n", invalid, 1, "id=NAME"},
		{"tick and frame", "", "id,tick,frame,x,y\na,1,1,0,0\n", ambiguous, 1, "tick=2 or tick=3"},
		{"row commented out", "", top + "#a,2,0,0\n", ambiguous, 3, "space after the #"},
		{"fraction", "", top + "a,1.5,0,0\n", invalid, 3, "whole number"},
		{"negative", "", top + "a,-1,0,0\n", invalid, 3, "whole number"},
		{"too late", "", top + "a,9223372036854775808,0,0\n", invalid, 3, "whole number"},
		{"huge exponent", "", top + "a,1e999999999,0,0\n", invalid, 3, "whole number"},
		{"feature without a tick", "", feature(`"id":1,`, aPoint), invalid, 1, "tick=NAME"},
	})
}
