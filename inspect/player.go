package inspect

import (
	"errors"
	"math"
	"net/http"

	"github.com/vicinity/vicinity/geom"
)

// Player drives a world from a recording. With one in [Options], the page has play,
// pause and a slider. Its methods are called from any goroutine, and should not wait.
type Player interface {
	// Playback says where the player is.
	Playback() Playback
	// Play starts or stops it.
	Play(on bool)
	// Seek takes the world to a tick of the recording, forward or back.
	Seek(tick uint64)
	// Label returns a tick as the user knows it, such as its time.
	Label(tick uint64) string
}

// Playback is the state of a [Player].
type Playback struct {
	First, Tick, Last uint64
	Playing           bool
	// Bounds holds all that the recording will show, for the map to fit.
	Bounds geom.Box
}

// playback is a Playback as the page shows it.
type playback struct {
	Playing bool    `json:"playing"`
	Share   float64 `json:"share"` // of the ticks, that has been played
	Label   string  `json:"label"`
	End     string  `json:"end"`
}

func playbackOf(p Player) *playback {
	if p == nil {
		return nil
	}
	at := p.Playback()
	return &playback{at.Playing, float64(at.Tick-at.First) / float64(max(at.Last-at.First, 1)), p.Label(at.Tick), p.Label(at.Last)}
}

// playerOrder is the body of play.json.
type playerOrder struct {
	Play  *bool    `json:"play"`
	Share *float64 `json:"share"`
}

func (h *handler) play(order *playerOrder) (struct{}, error) {
	if h.Player == nil {
		return struct{}{}, refuse(http.StatusNotFound, "this world is not a recording")
	}
	if order.Share != nil {
		if *order.Share < 0 || *order.Share > 1 {
			return struct{}{}, errors.New("share must be from 0 to 1")
		}
		at := h.Player.Playback()
		tick, length := at.Last, float64(at.Last-at.First)
		if played := math.Round(*order.Share * length); played < length {
			tick = at.First + uint64(played)
		}
		h.Player.Seek(tick)
	}
	if order.Play != nil {
		h.Player.Play(*order.Play)
	}
	return struct{}{}, nil
}
