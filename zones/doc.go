// Package zones is a spatial index that any number of goroutines write and
// query at once. Writes are staged without a lock and become visible together
// at a fence, a job spread over all workers. Queries read an immutable
// snapshot, also without a lock.
//
// By task:
//
//   - Start and stop: [New], [Index.Close]. Name it, or choose its kernels:
//     [WithName], [WithSIMD].
//   - Write many: [Index.Batch], [Batch.MoveAll], [Batch.Commit]. Write one:
//     [Index.Put], [Index.Place], [Index.Move] and the like.
//   - Use strings or UUIDs as IDs: [NewKeys]. Remove entries that have gone
//     silent: [NewExpiry].
//   - End a tick: [Index.Fence], [Index.Report].
//   - Query: [Index.Snapshot], [Snapshot.Append], [Snapshot.Search],
//     [Snapshot.Nearest], [Snapshot.GeoNearest], [Snapshot.Cast], [Snapshot.AppendPairs],
//     [Index.FindPairs], [Filter].
//   - Cast a ray or a moving shape, for points and normals: [Snapshot.FirstImpact],
//     [Snapshot.Impacts], [CastOptions].
//   - Ask many questions in one job, with the answers in one order:
//     [Index.FindNeighbors], [Index.FindInShapes], [Index.FindOnRays], [Lists].
//     For one query in that order: [Snapshot.AppendSorted]. See docs/bulk.md.
//   - Keep kinds of entry apart, or commit without a fence: [Index.AddLayer],
//     [Versioned].
//   - Read or write from a job of your own: [Index.Read], [Index.Write],
//     [Index.Resource], [Layer.Edit].
//   - Index zone blocks from a store of your own: [Block], [Grid], [Source],
//     [Layer.Sync], [Layer.MarkLoaded].
//   - Save and load: [Index.SaveFile], [Index.LoadFile], [Index.Save],
//     [Index.Load], [Section]. Without waiting for the disk:
//     [Index.StartSaveFile], [Index.StartSave].
//   - Lose nothing in a crash: [Index.OpenJournal], [Journal.Record], [Journal.Recovery].
//   - Watch it: [Index.Stats].
package zones
