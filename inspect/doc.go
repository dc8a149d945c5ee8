// Package inspect serves a live page that shows a running index: a map of its
// entries, tree nodes, regions and views, plots of tick time and events, and a
// timeline of a tick's jobs. The page is embedded and loads nothing from outside.
//
// By task:
//
//   - Say what there is to see: [World].
//   - Mount the page, as one does net/http/pprof: [Handler].
//   - Let the page change regions and volumes, or reach it by name: [Options].
//   - Show names in place of numbers: [Names].
//   - Play a recording, with a slider: [Player].
//   - Export the counters to a metrics system: [World.Stats].
package inspect
