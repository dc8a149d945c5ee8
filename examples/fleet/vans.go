package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

// errDone ends the program once the simulation has.
var errDone = errors.New("the last van has expired")

// simulate drives vans east from the depot, each on a goroutine of its own. They go
// silent in the village.
func simulate(ctx context.Context, server string, o options) error {
	var vans errgroup.Group
	for van := range o.vans {
		vans.Go(func() error {
			for step := 0; step <= 30 && pause(ctx, o.period*time.Duration(2+van%4)/2); step++ {
				if _, err := call(ctx, http.MethodPut, fmt.Sprintf("%s/vehicles/van-%d?lon=%v&lat=-16.8", server, van+1, 179.98+0.001*float64(step))); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := vans.Wait(); err != nil {
		return err
	}
	for first := true; ; first = false {
		nearest, err := call(ctx, http.MethodGet, server+"/nearest?lon=179.98&lat=-16.8")
		switch {
		case err != nil:
			return err
		case nearest == "":
			return errDone
		case first:
			log.Print("nearest to the depot:\n", nearest)
		}
		pause(ctx, o.period)
	}
}

func call(ctx context.Context, method, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), errors.Join(err, response.Body.Close())
}
