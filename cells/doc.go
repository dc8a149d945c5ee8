// Package cells divides one world among many indexes, in one process or on many
// machines. Observers see across the borders, and entries that cross one are
// handed over with their components. With a halo, queries, regions and pairs
// cross the borders too.
//
// By task:
//
//   - Divide the world: [Grid], [Layout].
//   - Connect the cells: [Memory], the package natsbus, or your own [Transport].
//   - Start and stop a cell: [New], [Config], [Cell.Close].
//   - Run a tick: [Cell.Receive], your logic, [Cell.Send].
//   - Hold copies of the neighbours' entries: Config.Halo, [Copy], [Cell.Fence], [Cell.Missing].
//   - Hand regions, pairs and observers over with an entry: Config.Regions, Config.Pairs,
//     fov.Observer.Travels.
//   - Move the borders: [Cell.Workloads], [Layout.Balance], [Cell.Relayout], [Cell.Layout].
//   - Learn what came and went: [Cell.Handovers].
//   - Read another cell's entry: [Cell.Ghost].
//   - Save, and rejoin after a crash: [Cell.Section], [Cell.Saved].
//   - Watch it: [Cell.Stats], Config.OnError.
package cells
