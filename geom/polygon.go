package geom

import (
	"cmp"
	"math"
	"slices"
)

const (
	// leafEdges is how many edges are cheaper to scan than to subdivide.
	leafEdges = 8
	// maxVertices keeps every index, and the encoded size, within 31 bits.
	maxVertices = 1 << 26
)

// polygon holds rings and a tree of boxes over them. The boxes are 3D, so that
// one tree serves both ground planes.
type polygon struct {
	vertices []Vec         // every ring, its first vertex repeated at its end
	rings    []ring        // in the order given
	nodes    []node        // in preorder: groups of parts, then of a part's rings, then runs of edges
	grid     *interiorGrid // nil in a small one
}

type ring struct{ first, last, part int32 }

type node struct {
	box Box
	// first and last are the ends of a run of edges, and equal in a group.
	first, last int32
	skip        int32 // the index after this subtree
	part        int32 // -1 in a group of several parts
}

// Polygon returns a polygon on the ground, which may be concave and have
// holes. A ring has at least three vertices, runs either way round, and may
// repeat its first vertex at the end. Every edge belongs to the shape, those of
// holes too; where rings cross, the even-odd rule decides. Vertices are world
// positions, so a polygon for the XZ plane gives X and Z. They are copied.
func Polygon(outer []Vec, holes ...[]Vec) Shape {
	var few [4][]Vec
	return MultiPolygon(append(append(few[:0], outer), holes...))
}

// MultiPolygon returns the union of several polygons, which may overlap. Each
// part is an outer ring followed by its holes, as for [Polygon]. In all there
// may be up to 2²⁶ vertices.
func MultiPolygon(parts ...[][]Vec) Shape {
	g, err := copyRings(parts)
	if err != nil {
		return refuse(err)
	}
	items := make([]node, len(g.rings))
	for i, r := range g.rings {
		items[i] = node{box: around(g.vertices[r.first : r.last+1]), first: r.first, last: r.last, part: r.part}
	}
	g.nodes = make([]node, 0, 2*(len(g.vertices)/leafEdges+len(items))-1)
	if len(parts) == 1 {
		g.addGroup(items, 0, g.addRun)
	} else {
		g.addParts(items)
	}
	g.grid = newGrids(g)
	s := groundShape(kindPolygon, Vec{})
	s.ref = g.share()
	return s
}

// together is a small polygon in one allocation. Of many thousands of fences
// none is in the cache, and following four pointers costs more than the test.
type together[N, V any] struct { // the parameters are array types
	shared
	polygon  polygon
	nodes    N
	vertices V
}

// share returns what a shape keeps of g. What a test reads first is in one allocation.
func (g *polygon) share() *shared {
	fill := func(s *shared, p *polygon, nodes []node, vertices []Vec) *shared {
		*p = polygon{append(vertices, g.vertices...), g.rings, append(nodes, g.nodes...), nil}
		s.polygon = p
		return s
	}
	switch {
	case len(g.nodes) == 1:
		t := new(together[[1]node, [leafEdges + 1]Vec])
		return fill(&t.shared, &t.polygon, t.nodes[:0], t.vertices[:0])
	case len(g.nodes) <= 3:
		t := new(together[[3]node, [2*leafEdges + 2]Vec])
		return fill(&t.shared, &t.polygon, t.nodes[:0], t.vertices[:0])
	case g.grid == nil:
		return &shared{polygon: g}
	}
	t := &struct {
		shared
		polygon      polygon
		coarse, fine interiorGrid
		words        [coarseSide]gridWord
	}{polygon: *g, coarse: *g.grid}
	t.coarse.words = append(t.words[:0], g.grid.words...)
	if t.shared.polygon, t.polygon.grid = &t.polygon, &t.coarse; g.grid.finer != nil {
		t.fine, t.coarse.finer = *g.grid.finer, &t.fine
	}
	return &t.shared
}

func copyRings(parts [][][]Vec) (*polygon, error) {
	if len(parts) == 0 {
		return nil, invalid("polygon has no parts")
	}
	var rings, vertices int
	for i, part := range parts {
		if len(part) == 0 {
			return nil, invalid("polygon part %d has no rings", i)
		}
		for _, r := range part {
			if rings, vertices = rings+1, vertices+len(open(r)); vertices > maxVertices {
				return nil, invalid("polygon has more than %d vertices", maxVertices)
			}
		}
	}
	g := &polygon{vertices: make([]Vec, 0, vertices+rings), rings: make([]ring, 0, rings)}
	for i, part := range parts {
		for j, r := range part {
			if k := slices.IndexFunc(r, func(v Vec) bool { return !v.finite() }); k >= 0 {
				return nil, invalid("polygon part %d, ring %d, vertex %d (%v, %v, %v) is not finite", i, j, k, r[k].X, r[k].Y, r[k].Z)
			}
			if r = open(r); len(r) < 3 {
				return nil, invalid("polygon part %d, ring %d has %d vertices, fewer than 3", i, j, len(r))
			}
			first := len(g.vertices)
			g.vertices = append(append(g.vertices, r...), r[0])
			g.rings = append(g.rings, ring{int32(first), int32(first + len(r)), int32(i)})
		}
	}
	return g, nil
}

// open drops the vertex that closes a ring.
func open(r []Vec) []Vec {
	if n := len(r); n > 1 && r[0] == r[n-1] {
		return r[:n-1]
	}
	return r
}

func around(points []Vec) Box {
	lo, hi := points[0], points[0]
	for _, p := range points[1:] {
		lo, hi = lo.least(p), hi.most(p)
	}
	return Box{lo, hi}
}

// addParts adds a group with one item per part, whose first and last index rings.
func (g *polygon) addParts(rings []node) {
	var parts []node
	for i, r := range rings {
		if int(r.part) == len(parts) {
			parts = append(parts, node{box: r.box, first: int32(i), part: r.part})
		}
		p := &parts[r.part]
		p.box, p.last = p.box.Union(r.box), int32(i)
	}
	g.addGroup(parts, -1, func(p node) { g.addGroup(rings[p.first:p.last+1], p.part, g.addRun) })
}

// addGroup halves items across their longest extent until one is left for add.
func (g *polygon) addGroup(items []node, part int32, add func(node)) {
	if len(items) == 1 {
		add(items[0])
		return
	}
	box, centers := items[0].box, Point(items[0].box.Center())
	for _, item := range items[1:] {
		box, centers = box.Union(item.box), centers.Union(Point(item.box.Center()))
	}
	size := centers.Size().array()
	axis := slices.Index(size[:], centers.Size().largest())
	slices.SortFunc(items, func(a, b node) int {
		return cmp.Compare(a.box.Center().array()[axis], b.box.Center().array()[axis])
	})
	i := len(g.nodes)
	g.nodes = append(g.nodes, node{box: box, part: part})
	g.addGroup(items[:len(items)/2], part, add)
	g.addGroup(items[len(items)/2:], part, add)
	g.nodes[i].skip = int32(len(g.nodes))
}

// addRun adds a run of consecutive edges, which lie close together by nature.
func (g *polygon) addRun(n node) {
	i := len(g.nodes)
	g.nodes = append(g.nodes, n)
	if edges := n.last - n.first; edges > leafEdges {
		middle := n.first + (edges/leafEdges+1)/2*leafEdges
		g.addRun(node{first: n.first, last: middle, part: n.part})
		second := len(g.nodes)
		g.addRun(node{first: middle, last: n.last, part: n.part})
		g.nodes[i].box = g.nodes[i+1].box.Union(g.nodes[second].box)
	} else {
		g.nodes[i].box = around(g.vertices[n.first : n.last+1])
	}
	g.nodes[i].skip = int32(len(g.nodes))
}

func (g *polygon) equal(h *polygon) bool {
	return slices.Equal(g.rings, h.rings) && slices.Equal(g.vertices, h.vertices)
}

// against finds touching edges and counts crossings in one descent. A run that
// is clear of the box needs no descent: it crosses the line to the right of
// the box an odd number of times exactly if its two ends are on opposite sides.
func (g *polygon) against(q *probe, plane Plane) place {
	for grid := g.grid; grid != nil && grid.plane == plane; grid = grid.finer {
		if where, known := grid.place(&q.local); known {
			return where
		}
	}
	part := int32(-1)
	for i := int32(0); int(i) < len(g.nodes); {
		n := &g.nodes[i]
		if n.part != part {
			if q.odd {
				return inside
			}
			part = n.part
		}
		lo, hi := plane.flat(n.box.Min), plane.flat(n.box.Max)
		switch i++; {
		case hi.X < q.local.Min.X || hi.Y < q.local.Min.Y || lo.Y > q.local.Max.Y:
			i = n.skip
		case lo.X > q.local.Max.X:
			if y := q.local.Min.Y; plane.flat(g.vertices[n.first]).Y < y != (plane.flat(g.vertices[n.last]).Y < y) {
				q.odd = !q.odd
			}
			i = n.skip
		case i == n.skip && q.touches(g.vertices[n.first:n.last+1], plane):
			return touching
		}
	}
	return q.parity()
}

// edges walks the straight edges of a quad, sector or polygon that come near
// a box. It is a cursor because a callback would move its state to the heap.
type edges struct {
	a, b Vec   // the current edge, in ground coordinates, relative to the origin
	part int32 // the part that it belongs to

	window    Box
	polygon   *polygon
	plane     Plane
	own       [5]Vec // the vertices, if polygon is nil
	node      int32
	next, end int32
}

// edgesIn returns a cursor over at least the edges that meet the flat box.
func (s *Shape) edgesIn(flat Box) edges {
	e := edges{window: flat.plus(Point(s.plane.flat(s.at).Scale(-1)))}
	e.window.Min.Z, e.window.Max.Z = math.Inf(-1), math.Inf(1)
	switch s.kind {
	case kindPolygon:
		e.polygon, e.plane = s.ref.polygon, s.plane
	case kindQuad:
		s.quadRing(&e.own)
		e.end = 4
	case kindSector:
		chain := s.sectorEdges()
		e.end = int32(copy(e.own[:], chain[:]) - 1)
	default:
	}
	return e
}

func (e *edges) advance() bool {
	for e.next < e.end || e.nextLeaf() {
		vertices := e.own[:]
		if e.polygon != nil {
			vertices = e.polygon.vertices
		}
		e.a, e.b = e.plane.flat(vertices[e.next]), e.plane.flat(vertices[e.next+1])
		e.next++
		if e.window.Overlaps(Box{e.a.least(e.b), e.a.most(e.b)}) {
			return true
		}
	}
	return false
}

func (e *edges) nextLeaf() bool {
	for e.polygon != nil && int(e.node) < len(e.polygon.nodes) {
		n := &e.polygon.nodes[e.node]
		e.node++
		if !e.window.Overlaps(e.plane.box(n.box)) {
			e.node = n.skip
		} else if e.node == n.skip {
			e.next, e.end, e.part = n.first, n.last, n.part
			return true
		}
	}
	return false
}
