// Package repocheck tests the repository itself: its imports and its manual.
package repocheck

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/vicinity/vicinity/"

// order lists the public packages. Each may depend only on earlier ones.
var order = []string{
	"geom", "simd", "jobs", "deps", "jobs/jobstest", "quadtree", "zones", "trigger", "fov",
	"cells", "cells/natsbus", "inspect", "bench", "cmd/stress",
}

// firstUser is the first package in order that may link an outside module.
var firstUser = map[string]string{
	"github.com/nats-io/nats.go":     "cells/natsbus",
	"github.com/nats-io/nats-server": "cmd/stress",
	"github.com/tidwall/":            "bench",
	"github.com/prometheus/":         "cmd/stress",
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		fields := strings.Fields(line)
		name, rank := fields[0], slices.Index(order, fields[0])
		if strings.Contains(name, "internal/") || strings.HasPrefix(name, "examples/") {
			continue // seen through the public packages that use them
		}
		if checked++; rank < 0 {
			t.Errorf("%s has no place in the order", name)
		}
		for _, dep := range fields[1:] {
			if slices.Index(order, dep) > rank || dep == "cells/natsbus" && name == "inspect" {
				t.Errorf("%s depends on %s", name, dep)
			}
			for prefix, first := range firstUser {
				if strings.HasPrefix(dep, prefix) && rank < slices.Index(order, first) {
					t.Errorf("%s links %s", name, dep)
				}
			}
		}
	}
	if checked != len(order) {
		t.Errorf("found %d public packages, want %d", checked, len(order))
	}
}
