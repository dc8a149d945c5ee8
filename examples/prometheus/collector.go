package main

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/vicinity/vicinity/inspect"
)

// collector reads a world's counters once for each scrape, and costs nothing in between.
type collector struct{ world inspect.World }

func (c collector) Describe(ch chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, ch) }

func (c collector) Collect(ch chan<- prometheus.Metric) {
	s := c.world.Stats()
	// By Prometheus's convention, a name that ends in _total is a counter's.
	send := func(name, help string, value float64, labels prometheus.Labels) {
		kind := prometheus.GaugeValue
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		var names, values []string
		for name, value := range labels {
			names, values = append(names, name), append(values, strings.ToValidUTF8(value, "?"))
		}
		ch <- prometheus.MustNewConstMetric(prometheus.NewDesc("vicinity_"+name, help, names, nil), kind, value, values...)
	}
	sendBy := func(name, help, label string, values map[string]float64) {
		for key, value := range values {
			send(name, help, value, prometheus.Labels{label: key})
		}
	}

	send("tick", "The last tick that was fenced.", float64(s.Index.Tick), nil)
	send("fences_total", "Fences so far.", float64(s.Index.Fences), nil)
	send("writes_total", "Writes that fences have taken.", float64(s.Index.Writes), nil)
	send("rejected_writes_total", "Writes whose ID proved wrong.", float64(s.Index.Rejected), nil)
	send("staged_writes", "Writes that wait for a fence.", float64(s.Index.Staged), nil)
	send("snapshots", "Snapshots that are held.", float64(s.Index.Snapshots), nil)
	for _, layer := range s.Index.Layers {
		send("entries", "Entries in a layer.", float64(layer.Entries), prometheus.Labels{"layer": layer.Name})
	}
	send("regions", "Trigger regions.", float64(s.Regions.Regions), nil)
	send("pairs", "Pairs that overlap.", float64(s.Pairs.Pairs), nil)
	send("volumes", "Volumes.", float64(s.Volumes), nil)
	send("observers", "Observers.", float64(s.Views.Observers), nil)

	sendBy("phase_duration_seconds", "How long a phase took the last time.", "phase", map[string]float64{
		"fence":   s.Index.LastFence.Seconds(),
		"regions": s.Regions.Duration.Seconds(),
		"pairs":   s.Pairs.Duration.Seconds(),
		"views":   s.Views.Duration.Seconds(),
	})
	sendBy("events_total", "Events so far.", "kind", map[string]float64{
		"region_enter":   float64(s.Regions.Enters),
		"region_leave":   float64(s.Regions.Leaves),
		"region_dwell":   float64(s.Regions.Dwells),
		"pair_enter":     float64(s.Pairs.Enters),
		"pair_leave":     float64(s.Pairs.Leaves),
		"view_appear":    float64(s.Views.Appeared),
		"view_disappear": float64(s.Views.Disappeared),
	})
}
