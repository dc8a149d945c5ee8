package peer_test

import (
	"maps"
	"testing"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
)

// inside lists each region's occupants, as Enter events, by brute force.
func inside(s *scene.Scene) map[peer.Event]int {
	m := map[peer.Event]int{}
	for r := range s.Regions {
		for i := range s.Boxes {
			if s.Regions[r].Shape.Overlaps(s.Boxes[i]) {
				m[peer.Event{ID: s.IDs[i], Region: int32(r), Enter: true}] = 1
			}
		}
	}
	return m
}

func TestPeersAgreeWithBruteForce(t *testing.T) {
	for _, name := range scene.Names() {
		t.Run(name, func(t *testing.T) {
			s, err := scene.New(scene.Config{Name: name, Entities: 600, Regions: new(70), Moving: new(1.0), Seed: 5})
			if err != nil {
				t.Fatal(err)
			}
			peers := map[string]peer.Ticker{
				"rtree":       peer.NewTree(s, 0, 3),
				"fat boxes":   peer.NewTree(s, 1.5, 3),
				"fine grid":   peer.NewGrid(s, peer.GridLayout{Cell: 1e-9}, 3),
				"packed grid": peer.NewGrid(s, peer.GridLayout{Cell: 20, Packed: true}, 3),
				"one cell":    peer.NewGrid(s, peer.GridLayout{Cell: 1e30}, 1),
				"fences":      peer.NewFences(s, 3),
			}
			for _, p := range peers {
				p.Tick(new(scene.Changes))
			}
			before, total := inside(s), 0
			for tick := range 6 {
				changes := s.Step()
				now := inside(s)
				want := maps.Clone(now)
				for e := range before {
					if delete(want, e); now[e] == 0 {
						e.Enter = false
						want[e] = 1
					}
				}
				before, total = now, total+len(want)
				for label, p := range peers {
					p.Tick(changes)
					got := map[peer.Event]int{}
					for e := range p.Events() {
						got[e]++
					}
					if !maps.Equal(got, want) {
						t.Fatalf("%s, tick %d: got %v, want %v", label, tick, got, want)
					}
				}
			}
			if total == 0 {
				t.Error("the scene gave no events to compare")
			}
		})
	}
}
