package geom

// GeoCorridor returns the places within the given number of metres of some lines on the
// Earth, so it is twice that wide, with round ends. A line has longitudes as X and
// latitudes as Y, and may be a single place. Its edges are as those of a [GeoPolygon], and
// so is the rest of its behaviour. Its border is right to a micrometre and a billionth of
// the distance.
func GeoCorridor(metres float64, lines ...[]Vec) Shape {
	var pieces [][]Vec
	for i, line := range lines {
		if len(line) == 0 {
			return refuse(invalid("corridor line %d has no vertices", i))
		}
		path, at, err := unroll(line, false)
		if err != nil {
			return refuse(locate(err, "corridor line %d, vertex %d", i, at))
		}
		pieces = path.appendPieces(pieces)
	}
	return corridorOf(metres, pieces)
}

// appendPieces appends each run of edges that meets the map, at the turn at which it does.
func (p geoPath) appendPieces(pieces [][]Vec) [][]Vec {
	type end struct{ piece, vertex int }
	ends := make(map[int]end) // by turn
	for i := 1; i < len(p); i++ {
		west, east := p[i-1 : i+1].span()
		for turn := firstTurn(east); turn <= lastTurn(west); turn++ {
			e, ok := ends[turn]
			if !ok || e.vertex != i-1 {
				e.piece, pieces = len(pieces), append(pieces, []Vec{p[i-1].at(turn)})
			}
			pieces[e.piece], ends[turn] = append(pieces[e.piece], p[i].at(turn)), end{e.piece, i}
		}
	}
	return pieces
}

// corridorOf keeps the pieces in a polygon, for its tree of edges. Each stands as a ring
// that is closed by its last vertex, not its first.
func corridorOf(metres float64, pieces [][]Vec) Shape {
	if err := checkLength("corridor distance", metres); err != nil {
		return refuse(err)
	}
	if len(pieces) == 0 {
		return refuse(invalid("corridor has no lines"))
	}
	g, items := new(polygon), make([]node, len(pieces))
	for i, piece := range pieces {
		if len(g.vertices)+len(piece) > maxVertices {
			return refuse(invalid("corridor has more than %d vertices", maxVertices))
		}
		r := ring{int32(len(g.vertices)), int32(len(g.vertices) + len(piece)), int32(i)}
		g.vertices, g.rings = append(append(g.vertices, piece...), piece[len(piece)-1]), append(g.rings, r)
		items[i] = node{box: around(piece), first: r.first, last: r.last - 1}
	}
	g.addGroup(items, 0, g.addRun)
	b := g.nodes[0].box
	if limit := maxLongitude + 1.0; !Rect(-limit, -90, limit, 90).Contains(b) || !cutToMap(&b) {
		return refuse(invalid("corridor spans %v to %v", b.Min, b.Max))
	}
	s := groundShape(kindGeoCorridor, Vec{})
	s.ref, s.p[0] = g.share(), metres
	s.setDerivedBounds(geoBounds(b, metres))
	return s
}

func (r *reader) corridor(metres float64) Shape {
	const vertexSize, leastPieceSize = 24, 5 + 2*24
	pieces := make([][]Vec, r.count(leastPieceSize))
	for i := range pieces {
		role, n := r.byte(), r.count(vertexSize)
		if role != 0 || n < 2 {
			return refuse(invalid("encoded corridor has a line of role %d with %d vertices", role, n))
		}
		for range n {
			v := r.vec()
			if err := checkVec("encoded corridor vertex", v); err != nil {
				return refuse(err)
			}
			pieces[i] = append(pieces[i], v)
		}
	}
	return corridorOf(metres, pieces)
}
