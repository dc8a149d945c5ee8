// Package scenefile reads users' scenes, regions and movement traces from
// tables (CSV, TSV, space-separated), JSON Lines, GeoJSON and GPX, as people really
// save them. The path "-" is standard input, and gzip is unpacked.
//
//   - Boxes to index, and the geometry inside them: [ReadScene].
//   - Shapes to watch: [ReadRegions].
//   - Recorded movement: [ReadTrace].
//   - Columns, encodings and units that cannot be guessed: [Options].
//   - What went wrong, and where: [Error], [ErrInvalid], [ErrAmbiguous], [ErrLimit].
//   - Writing a user's text to CSV: [TextCell].
//
// A file is read whole or refused whole. The functions are safe for concurrent
// use. docs/files.md describes the formats and the limits.
package scenefile
