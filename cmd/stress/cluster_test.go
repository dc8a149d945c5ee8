package main

import (
	"strings"
	"testing"

	"github.com/vicinity/vicinity/bench/peer"
)

func TestLostEntityFailsTheCluster(t *testing.T) {
	c := new(cli)
	c.Cluster.damage.Lose = 1
	status, stdout, stderr := call(t, c, "cluster", "--cells", "2", "--entities", "1000", "--ticks", "3")
	if status != 1 || !strings.Contains(stdout, "with 1 entities lost") || !strings.Contains(stderr, "to repeat: stress cluster --verify --cells 2 --entities 1000 ") {
		t.Errorf("status %d\n%s%s", status, stdout, stderr)
	}
}

func TestRepeatKeepsTheChaos(t *testing.T) {
	c := new(cli)
	c.Run.faults.Events = func(_ uint64, events []peer.Event) []peer.Event { return events[1:] }
	if status, _, stderr := call(t, c, "--entities", "500", "--verify", "--chaos"); status != 1 || !strings.Contains(stderr, " --chaos ") {
		t.Errorf("status %d\n%s", status, stderr)
	}
}
