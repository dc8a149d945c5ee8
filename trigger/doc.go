// Package trigger turns an index's movement into events: entries that enter and
// leave regions, and pairs that start and stop overlapping. Each is evaluated
// by one job, spread over all workers, on the state that the last fence fixed.
// Events come in the same order for any worker count, executor and kernel set.
//
// By task:
//
//   - Watch areas: [NewRegions], [Regions.Create], [Region], [Regions.Update],
//     [Regions.Destroy].
//   - Move and turn one with an entry: Region.Follow, [Regions.SetHeading].
//   - Each tick: [Regions.Evaluate], then [Regions.Events].
//   - Ask why an entry left: [Regions.TrackReasons], [Regions.Reason].
//   - Ask about one region: [Regions.Occupants], [Regions.Status],
//     [Regions.EvaluateOne].
//   - Ask which regions are somewhere: [Regions.At], [Regions.Containing],
//     [Regions.KeysAt], [Regions.KeysContaining].
//   - Find regions by their key: [Regions.ByKey].
//   - Watch for overlaps: [NewPairs], [PairOptions], [Pairs.Evaluate], then
//     [Pairs.Events] or [Pairs.Notify].
//   - Give objects boxes, spheres or capsules that move, turn and scale with them:
//     [NewVolumes], [Volumes.Put], [Volume], [Volume.Fit], [Volumes.Move].
//   - Pair them by their true shapes, or by a test of your own: PairOptions.Oriented,
//     PairOptions.Test.
//   - Save and load with the index: [Regions.Section], [Pairs.Section],
//     [Volumes.Section].
//   - Get every event once, across crashes: [NewFeed], [Feed.Read],
//     [Feed.Acknowledge].
package trigger
