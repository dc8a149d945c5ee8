package main

import (
	"cmp"
	"fmt"
	"strings"
)

var goForms = map[operation]string{
	opAdd: "%s + %s", opSub: "%s - %s", opMul: "%s * %s", opMulAdd: "%s*%s + %s", opMin: "least(%s, %s)", opMax: "most(%s, %s)",
	opChoose: "choose(%s, %s, %s)", opAtMost: "bit(%s <= %s)", opBelow: "bit(%s < %s)", opAnd: "%s & %s", opOr: "%s | %s", opAndNot: "%s &^ %s",
}

// laneInGo writes the statements that add lane i's verdicts to maybe and sure.
func laneInGo(w *strings.Builder, results []*expr) {
	names := map[*expr]string{}
	for at, e := range steps(results) {
		var in []any
		for _, a := range e.args {
			in = append(in, names[a]+a.field+map[operation]string{opZero: "0"}[a.op])
		}
		value := fmt.Sprintf(cmp.Or(e.inGo, goForms[e.op]), in...)
		switch e.op {
		case opPlace:
			value = fmt.Sprintf("%s[i][%d]", [2]string{"xy", "z"}[e.plane], e.place)
		case opColumn:
			value = fmt.Sprintf("c%d[i]", e.place)
		}
		names[e] = fmt.Sprint("v", at)
		fmt.Fprintf(w, "%s := %s\n", names[e], value)
	}
	for i, e := range results {
		fmt.Fprintf(w, "%s |= %s << i\n", [2]string{"maybe", "sure"}[i], names[e])
	}
}

func testsInGo() string {
	w := new(strings.Builder)
	w.WriteString(generated + `
package kernel

import "math/bits"

// testGo tests some lanes of a group.
func testGo(xy, z *Group, t *Test, f *Frame, lanes uint16) (maybe, sure uint32) {
switch f.kind {
`)
	for _, t := range tests() {
		fmt.Fprintf(w, "case %d: // %s\nfor ; lanes != 0; lanes &= lanes - 1 {\ni := bits.TrailingZeros16(lanes) & 15\n", t.kind, t.name)
		laneInGo(w, t.results)
		w.WriteString("}\n")
	}
	w.WriteString("}\nreturn maybe, sure\n}\n")
	for _, t := range columnTests() {
		fmt.Fprintf(w, "\nfunc %sGo(c0, c1, c2, c3 *[Lanes]float64, q *[%d]float64) (maybe, sure uint32) {\nfor i := range Lanes {\n", t.name, t.numbers)
		laneInGo(w, t.results)
		w.WriteString("}\nreturn maybe, sure\n}\n")
	}
	return w.String()
}
