// Package repocheck tests the repository itself: its imports and its manual.
package repocheck

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/vicinity/vicinity/"

// order lists every package but the examples. Each may depend only on earlier ones.
var order = strings.Fields(`
	internal/exact internal/form geom geom/geojson
	internal/kernel simd
	internal/stall internal/steps internal/freelist internal/pin
	jobs deps internal/jobrun internal/testkit/jobgraph jobs/jobstest
	internal/memory internal/parallel internal/order internal/write internal/stage
	internal/tree/store internal/tree/query internal/tree/bulk internal/tree/apply internal/tree/upkeep internal/tree
	quadtree
	internal/atomicfile internal/savefile internal/journal internal/cut zones
	internal/codec internal/eval internal/remote trigger
	fov
	cells inspect cells/natsbus
	internal/testkit/twin internal/testkit/faultdisk internal/testkit/mapstore internal/testkit/celltest internal/testkit/worldtest
	internal/goloop internal/latency bench/scene bench/peer bench/timeline bench/world bench
	cmd/stress/internal/scenefile cmd/stress/internal/ask cmd/stress/internal/replay
	cmd/stress/internal/verify cmd/stress/internal/city cmd/stress/internal/chaos
	cmd/stress/internal/run cmd/stress/internal/cluster cmd/stress/internal/crash cmd/stress
	internal/repocheck
`)

// apart lists packages that must not depend on an earlier one.
var apart = map[string]string{
	"internal/tree/apply":  "internal/tree/query",
	"internal/tree/upkeep": "internal/tree/apply",
	"fov":                  "trigger",
}

// firstUser is the first package in order that may link an outside module.
var firstUser = map[string]string{
	"github.com/klauspost/cpuid":     "simd",
	"github.com/nats-io/nats.go":     "cells/natsbus",
	"github.com/nats-io/nats-server": "cmd/stress/internal/cluster",
	"github.com/paulmach/orb":        "cmd/stress/internal/scenefile",
	"github.com/tidwall/":            "bench/scene",
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		name := strings.TrimPrefix(fields[0], module)
		if strings.HasPrefix(name, "examples/") {
			continue
		}
		rank := slices.Index(order, name)
		if checked++; rank < 0 {
			t.Errorf("%s has no place in the order", name)
			continue
		}
		for _, dep := range fields[1:] {
			if own, ok := strings.CutPrefix(dep, module); ok && (slices.Index(order, own) > rank || apart[name] == own) {
				t.Errorf("%s depends on %s", name, own)
			}
			for prefix, first := range firstUser {
				if strings.HasPrefix(dep, prefix) && rank < slices.Index(order, first) {
					t.Errorf("%s links %s", name, dep)
				}
			}
		}
	}
	if checked != len(order) {
		t.Errorf("found %d packages, and the order has %d", checked, len(order))
	}
}

// Whatever go.mod names, even for a test, enters every user's module graph.
func TestHeavyModulesStayNested(t *testing.T) {
	mod := files(t, ".mod")["go.mod"]
	for _, heavy := range []string{"chromedp", "prometheus", "/ants"} {
		if mod == "" || strings.Contains(mod, heavy) {
			t.Errorf("go.mod is missing, or requires %s", heavy)
		}
	}
}
