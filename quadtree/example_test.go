package quadtree_test

import (
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/quadtree"
)

func Example() {
	const players, crates = 1, 2
	var tree quadtree.Tree
	if err := errors.Join(
		tree.Add(1, geom.Rect(0, 0, 1, 1), players),
		tree.Add(2, geom.Rect(2, 0, 3, 1), crates),
		tree.Add(3, geom.Rect(90, 0, 91, 1), players),
		tree.Move(3, geom.Rect(4, 0, 5, 1)),
	); err != nil {
		log.Fatal(err)
	}
	ids, err := tree.Append(nil, geom.Circle(geom.Vec{}, 10), quadtree.Filter{Any: players})
	slices.Sort(ids)
	fmt.Println(ids, err)
	// Output: [1 3] <nil>
}

func street() *quadtree.Tree {
	var tree quadtree.Tree
	if err := tree.Rebuild(slices.Values([]quadtree.Entry{
		{ID: 1, Box: geom.Rect(0, 0, 4, 1)},
		{ID: 2, Box: geom.Rect(4, 0, 8, 1)},
		{ID: 3, Box: geom.Rect(20, 0, 24, 1)},
	})); err != nil {
		log.Fatal(err)
	}
	return &tree
}

func ExampleTree_Search() {
	for e, err := range street().Search(geom.Area(10, 0, math.Inf(1), 5), quadtree.Filter{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(e.ID, e.Box.Center())
	}
	// Output: 3 {22 0.5 0}
}

func ExampleTree_Nearest() {
	fmt.Println(street().Nearest(nil, geom.Vec{X: 15}, 2, math.Inf(1), quadtree.Filter{}))
	// Output: [{3 5} {2 7}] <nil>
}

func ExampleTree_FirstHit() {
	shot := geom.NewRay(geom.Vec{X: 10, Y: 0.5}, geom.Vec{X: -1})
	hit, found, err := street().FirstHit(shot, quadtree.Filter{})
	fmt.Println(hit.ID, shot.At(hit.Distance), found, err)
	// Output: 2 {8 0.5 0} true <nil>
}

func ExampleTree_Pairs() {
	for a, b := range street().Pairs(quadtree.Filter{}) {
		fmt.Println(a, "touches", b)
	}
	// Output: 1 touches 2
}

func ExampleTree_FindNeighbors() {
	var tree quadtree.Tree
	at := func(x float64) geom.Box { return geom.Point(geom.Vec{X: x}) }
	if err := errors.Join(tree.Add(1, at(0)), tree.Add(2, at(3)), tree.Add(3, at(7))); err != nil {
		log.Fatal(err)
	}

	var near quadtree.Lists
	if err := tree.FindNeighbors(&near, quadtree.NeighborOptions{K: 2}); err != nil {
		log.Fatal(err)
	}
	if i, ok := near.Find(3); ok {
		fmt.Println(near.IDs(i))
	}
	// Output: [2 1]
}
