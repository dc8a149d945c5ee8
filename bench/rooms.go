package bench

import (
	"errors"
	"fmt"
	"runtime"

	"github.com/vicinity/vicinity/bench/peer"
	"github.com/vicinity/vicinity/bench/scene"
	"github.com/vicinity/vicinity/bench/world"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

// roomServer has an index for each room of a scene, all on one scheduler.
type roomServer struct {
	sceneCopy
	sched    *jobs.Scheduler
	rooms    []room
	next     uint64 // the tick
	eventSum uint64
}

type room struct {
	index     *zones.Index
	regions   *trigger.Regions
	evaluated jobs.Handle
}

func rooms(b *setup) error {
	s := &roomServer{sceneCopy: sceneCopy{Scene: b.start.Clone()}, sched: b.scheduler(), rooms: make([]room, b.start.Rooms())}
	s.Moving, b.start.Moving = 1, 1 // every box is written
	one, err := b.aged(b.start, world.Options{})
	if err != nil {
		return err
	}
	before := liveHeap()
	if err := s.open(); err != nil {
		return err
	}
	for tick := 0; tick <= b.Age; tick++ {
		if tick > 0 {
			s.Step()
		}
		if err := errors.Join(b.ctx.Err(), s.tick()); err != nil {
			return err
		}
		s.digestEvents()
	}
	b.heap = (liveHeap() - before) / int64(len(s.rooms))
	b.Peer, b.Ours = one.ticking("the same in one index"), &Side{
		Name: ourName, prepare: s.step,
		work:   func() (int, error) { return 1, s.tick() },
		digest: func() (uint64, error) { return s.digestEvents(), nil },
	}
	b.finalChecks = append(b.finalChecks, s.checkRejections, func() error { return checkOccupants(s.Scene, s.eventSum, b.workers) })
	return nil
}

func (s *roomServer) checkRejections() error {
	for i := range s.rooms {
		if n := s.rooms[i].index.Stats().Rejected; n > 0 {
			return fmt.Errorf("room %d rejected %d valid writes", i, n)
		}
	}
	return nil
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // a sync.Pool takes two to empty
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func (s *roomServer) open() error {
	for i := range s.rooms {
		index := zones.New(s.sched)
		s.rooms[i] = room{index: index, regions: trigger.NewRegions(index)}
	}
	for i := range s.Regions {
		if _, err := s.rooms[i%len(s.rooms)].regions.Create(trigger.Region{Key: uint64(i), Shape: s.Regions[i].Shape}); err != nil {
			return err
		}
	}
	return nil
}

// tick stages each room's boxes and schedules its jobs, and then waits for them all.
func (s *roomServer) tick() error {
	err := s.sched.For(len(s.rooms), func(part jobs.Range) error {
		for i := part.Lo; i < part.Hi; i++ {
			if err := s.stage(i); err != nil {
				return err
			}
			r := &s.rooms[i]
			r.evaluated = r.regions.Evaluate(s.next, r.index.Fence(s.next))
		}
		return nil
	}).Wait()
	for i := range s.rooms {
		err = errors.Join(err, s.rooms[i].evaluated.Wait())
	}
	s.next++
	return err
}

func (s *roomServer) stage(room int) (err error) {
	lo, hi := room*scene.RoomEntities, min((room+1)*scene.RoomEntities, len(s.IDs))
	batch := s.rooms[room].index.Batch()
	defer batch.Discard()
	if s.next > 0 {
		_, err = batch.MoveAll(s.IDs[lo:hi], s.Boxes[lo:hi])
	}
	for i := lo; s.next == 0 && i < hi && err == nil; i++ {
		err = batch.Add(s.IDs[i], s.Boxes[i])
	}
	if err != nil {
		return err
	}
	return batch.Commit()
}

func (s *roomServer) digestEvents() uint64 {
	digest := digestEvents(func(yield func(peer.Event) bool) {
		for i := range s.rooms {
			for e := range s.rooms[i].regions.Events() {
				if !yield(peer.Event{ID: e.ID, Region: int32(e.Key), Enter: e.Kind == trigger.Enter}) {
					return
				}
			}
		}
	})
	s.eventSum += digest
	return digest
}
