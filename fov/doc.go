// Package fov tells each of many observers what it sees in an index, and what
// has changed since it last looked.
//
// By task:
//
//   - Start: [New].
//   - Add, change or remove an observer: [Views.Put], [Observer], [Views.Remove].
//   - Refresh it less often, or not at all: [Every].
//   - Turn it, or let walls block its sight: [Views.SetHeading], Observer.Occluders.
//   - Run a tick: [Views.Evaluate], then [Views.Results] or [Views.Result].
//   - Send a client what changed: [Result.Changes], or [ChangeBuffer] to reuse memory.
//     Keep it all: [Result.Clone].
//   - Tell teleports and changed components too: Observer.Detailed.
//   - Attach your own data to entries: [AddComponent], [Component.Of].
//   - Decide what an observer may see: [AddRule], [Rule.With], [Candidate], [Selection].
//   - Save and load: [Views.Section].
//   - Watch it: [Views.All], [Views.Stats].
//
// The package cells makes the same observers and rules reach across machines.
package fov
