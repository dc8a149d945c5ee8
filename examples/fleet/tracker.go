package main

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"

	"github.com/vicinity/vicinity/geom"
	"github.com/vicinity/vicinity/geom/geojson"
	"github.com/vicinity/vicinity/jobs"
	"github.com/vicinity/vicinity/trigger"
	"github.com/vicinity/vicinity/zones"
)

const (
	dwellTicks  = 10
	silentTicks = 30 // after which a vehicle expires
	exitMetres  = 30 // so that a wavering position does not leave and enter again
)

// tracker follows vehicles through fences. Its handlers run on any goroutine, and one calls tick.
type tracker struct {
	index    *zones.Index
	vehicles *zones.Keys[string]
	regions  *trigger.Regions
	fences   map[uint64]string // their names, by the key of the region
	expiry   *zones.Expiry

	journal  *zones.Journal // may be nil
	recorded jobs.Handle    // done when the last tick is on disk
}

func newTracker(sched *jobs.Scheduler, fences io.Reader) (*tracker, error) {
	index := zones.New(sched)
	vehicles, err := zones.NewKeys[string](index, zones.DefaultLayer)
	if err != nil {
		return nil, err
	}
	expiry, err := zones.NewExpiry(index, zones.DefaultLayer, silentTicks)
	if err != nil {
		return nil, err
	}
	t := &tracker{index: index, vehicles: vehicles, expiry: expiry, regions: trigger.NewRegions(index), fences: make(map[uint64]string)}
	t.regions.TrackReasons()
	for feature, err := range geojson.Read(fences) {
		if err != nil {
			return nil, err
		}
		if err := t.addFence(feature); err != nil {
			return nil, fmt.Errorf("the fence on line %d: %w", feature.Line, err)
		}
	}
	return t, nil
}

func (t *tracker) addFence(feature geojson.Feature) error {
	var properties struct {
		Name   string
		Radius float64
	}
	if err := json.Unmarshal(feature.Properties, &properties); err != nil {
		return err
	}
	name := cmp.Or(properties.Name, feature.ID, fmt.Sprint("fence ", len(t.fences)+1))
	// The key must outlast an edit of the file, so it cannot be the fence's place there.
	sum := sha256.Sum256([]byte(cmp.Or(feature.ID, name)))
	key := binary.LittleEndian.Uint64(sum[:])
	for t.fences[key] != "" { // fences of one name are told apart by their order
		key++
	}
	t.fences[key] = name
	_, err := t.regions.Create(trigger.Region{
		Key: key, Shape: feature.GeoShape(properties.Radius), ExitMargin: exitMetres, Dwell: dwellTicks, Swept: true,
	})
	return err
}

// tick shows the positions that have come in, and prints what they caused.
func (t *tracker) tick(tick uint64, out io.Writer) error {
	if err := t.regions.Evaluate(tick, t.index.Fence(tick)).Wait(); err != nil {
		return err
	}
	if t.journal != nil {
		if err := t.recorded.Err(); err != nil {
			return err
		}
		t.recorded = t.journal.Record()
	}
	for e := range t.regions.Events() {
		name, _ := t.vehicles.Key(e.ID)
		line := fmt.Sprintf("%q %v %q", name, e.Kind, t.fences[e.Key])
		if e.Kind == trigger.Leave {
			line += ": " + t.regions.Reason(e).String()
		}
		if _, err := fmt.Fprintln(out, line); err != nil {
			return err
		}
	}
	return nil
}

func (t *tracker) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("PUT /vehicles/{name}", atPlace(t.report))
	mux.Handle("GET /nearest", atPlace(t.nearest))
	return http.MaxBytesHandler(mux, 1024)
}

// atPlace handles a request that has the parameters lon and lat.
type atPlace func(w http.ResponseWriter, r *http.Request, at geom.Box) error

func (handle atPlace) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	lon, badLon := strconv.ParseFloat(r.FormValue("lon"), 64)
	lat, badLat := strconv.ParseFloat(r.FormValue("lat"), 64)
	if at, err := geom.GeoPoint(lon, lat); badLon != nil || badLat != nil {
		http.Error(w, "lon and lat must be numbers", http.StatusBadRequest)
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	} else if err := handle(w, r, at); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (t *tracker) report(_ http.ResponseWriter, r *http.Request, at geom.Box) error {
	return t.vehicles.Place(r.PathValue("name"), at)
}

// nearest lists the three nearest vehicles.
func (t *tracker) nearest(w http.ResponseWriter, _ *http.Request, at geom.Box) error {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	snap := t.index.Snapshot()
	defer snap.Release()
	found, err := snap.GeoNearest(nil, at.Min, 3, math.Inf(1), zones.Filter{})
	for _, n := range found {
		name, _ := t.vehicles.Key(n.ID)
		_, failed := fmt.Fprintf(w, "%q is %.0f m away\n", name, n.Distance)
		err = errors.Join(err, failed)
	}
	return err
}
