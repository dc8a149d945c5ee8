package scene

import (
	"math"
	"math/rand/v2"

	"github.com/vicinity/vicinity/geom"
)

// RoomEntities is how many consecutive slots share a room.
const RoomEntities = 100

// Rooms returns the number of rooms in a scene of that variant. Region i is in room i modulo that.
func (s *Scene) Rooms() int { return (len(s.IDs) + RoomEntities - 1) / RoomEntities }

// setRooms walls a swarm into squares of its own density, which do not touch.
func (s *Scene) setRooms(rng *rand.Rand) {
	side, columns := worldSide(RoomEntities), int(math.Ceil(math.Sqrt(float64(s.Rooms()))))
	s.areas, s.inRooms = nil, true
	for i := range s.Rooms() {
		x, y := float64(i%columns)*(side+1), float64(i/columns)*(side+1)
		s.areas = append(s.areas, geom.Rect(x, y, x+side, y+side))
		s.World = union(s.World, s.areas[i])
	}
	for slot := range s.IDs {
		s.spawn(rng, slot)
	}
	for i := range s.Regions {
		s.Regions[i] = area(within(rng, s.areas[i%len(s.areas)], regionSide))
	}
}
