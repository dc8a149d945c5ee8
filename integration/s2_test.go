package integration

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/zones"
)

const earthRadius = 6371008.8

func onSphere(p geom.Vec) s2.Point { return s2.PointFromLatLng(s2.LatLngFromDegrees(p.Y, p.X)) }

// globe is the same places in both libraries. An ID is a place's number.
type globe struct {
	*rand.Rand
	snap   zones.Snapshot
	places s2.PointVector
}

// near returns a place within some metres of p.
func (g *globe) near(p geom.Vec, metres float64) geom.Vec {
	way := s2.PointFromCoords(g.NormFloat64(), g.NormFloat64(), g.NormFloat64())
	at := s2.LatLngFromPoint(s2.InterpolateAtDistance(s1.Angle(metres*g.Float64()/earthRadius), onSphere(p), way))
	return geom.Vec{X: at.Lng.Degrees(), Y: at.Lat.Degrees()}
}

// everywhere calls check at every tenth latitude, the poles too, on the antimeridian and away
// from it. Around each such place are others, within each of three sizes in metres.
func everywhere(t *testing.T, check func(g *globe, p geom.Vec, size float64)) {
	sched := jobs.New()
	defer sched.Close()
	index, g := zones.New(sched), &globe{Rand: rand.New(rand.NewPCG(1, 2))}
	each := func(visit func(p geom.Vec, size float64)) {
		for latitude := -90.0; latitude <= 90; latitude += 10 {
			for _, longitude := range []float64{180, -74} {
				for _, size := range []float64{30, 5e3, 8e5} {
					visit(geom.Vec{X: longitude, Y: latitude}, size)
				}
			}
		}
	}
	add := func(p geom.Vec) {
		if err := index.Add(uint64(len(g.places)), geom.Point(p)); err != nil {
			t.Fatal(err)
		}
		g.places = append(g.places, onSphere(p))
	}
	each(func(p geom.Vec, size float64) {
		for add(p); len(g.places)%16 != 0; {
			add(g.near(p, size))
		}
	})
	if err := index.Fence(1).Wait(); err != nil {
		t.Fatal(err)
	}
	g.snap = index.Snapshot()
	defer g.snap.Release()
	each(func(p geom.Vec, size float64) {
		check(g, p, size)
		check(g, g.near(p, size), size)
	})
}

// agree compares what a shape finds with S2's distances, but for those within doubt of the
// border. It returns how many it found.
func (g *globe) agree(t *testing.T, shape geom.Shape, metres, doubt float64, distance func(s2.Point) s1.Angle) int {
	t.Helper()
	hits, err := g.snap.Append(nil, shape, zones.Filter{})
	if err != nil {
		t.Fatal(err)
	}
	found := make([]bool, len(g.places))
	for _, h := range hits {
		found[h.ID] = true
	}
	for id, p := range g.places {
		if d := distance(p).Radians() * earthRadius; found[id] != (d <= metres) && math.Abs(d-metres) > doubt {
			t.Fatalf("%v is %v m away, and within %v m: %v", s2.LatLngFromPoint(p), d, metres, found[id])
		}
	}
	return len(hits)
}

func TestNearestAgreesWithS2(t *testing.T) {
	var index *s2.ShapeIndex
	everywhere(t, func(g *globe, p geom.Vec, size float64) {
		if index == nil {
			index = s2.NewShapeIndex()
			index.Add(&g.places)
		}
		for _, limit := range []float64{size / 2, 3e7} {
			options := s2.NewClosestEdgeQueryOptions().MaxResults(10).UseBruteForce(true).DistanceLimit(s1.ChordAngleFromAngle(s1.Angle(limit / earthRadius)))
			want := s2.NewClosestEdgeQuery(index, options).FindEdges(s2.NewMinDistanceToPointTarget(onSphere(p)))
			got, err := g.snap.GeoNearest(nil, p, 10, limit, zones.Filter{})
			if err != nil || len(got) != len(want) {
				t.Fatalf("from %v: %d, want %d; %v", p, len(got), len(want), err)
			}
			for i, n := range got {
				ranked, own := want[i].Distance().Angle().Radians()*earthRadius, g.places[n.ID].Distance(onSphere(p)).Radians()*earthRadius
				if math.Abs(n.Distance-ranked) > 1e-6 || math.Abs(n.Distance-own) > 1e-6 {
					t.Fatalf("from %v, number %d is %v: S2 has %v m for that rank, and %v m for that place", p, i, n, ranked, own)
				}
			}
		}
	})
}

func TestCirclesAgreeWithS2(t *testing.T) {
	found := 0
	everywhere(t, func(g *globe, p geom.Vec, size float64) {
		metres := size * g.Float64()
		found += g.agree(t, geom.GeoCircle(p.X, p.Y, metres), metres, 1e-6, onSphere(p).Distance)
	})
	if found < 1000 {
		t.Errorf("only %d hits", found)
	}
}

// S2's edges are great circles, so it first cuts each line into pieces that follow it.
func TestCorridorsAgreeWithS2(t *testing.T) {
	found := 0
	everywhere(t, func(g *globe, p geom.Vec, size float64) {
		line, metres, tolerance := []geom.Vec{g.near(p, size), g.near(p, size), g.near(p, size)}, size*g.Float64()/2, size*1e-5
		projection := s2.NewPlateCarreeProjection(180)
		cutter := s2.NewEdgeTessellator(projection, s1.Angle(tolerance/earthRadius))
		var pieces s2.Polyline
		for i := range len(line) - 1 {
			a, b := s2.LatLngFromDegrees(line[i].Y, line[i].X), s2.LatLngFromDegrees(line[i+1].Y, line[i+1].X)
			pieces = cutter.AppendUnprojected(projection.FromLatLng(a), projection.FromLatLng(b), pieces)
		}
		centre := onSphere(p)
		found += g.agree(t, geom.GeoCorridor(metres, line), metres, 2*tolerance, func(q s2.Point) s1.Angle {
			if far := q.Distance(centre); far.Radians()*earthRadius > 4*size {
				return far
			}
			nearest, _ := pieces.Project(q)
			return q.Distance(nearest)
		})
	})
	if found < 1000 {
		t.Errorf("only %d hits", found)
	}
}
