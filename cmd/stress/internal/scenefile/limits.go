package scenefile

// The limits, which docs/files.md states. They leave room for a scene of ten
// million boxes, and each is checked before the work that it bounds.
const (
	maxFileBytes  = 1 << 30    // unpacked
	maxLines      = 20_000_000 // of a table
	maxRowBytes   = 1 << 20
	maxColumns    = 16_384          // a spreadsheet's full width
	maxTitleLines = 250             // searched for the header and first row, blank ones aside
	maxHeaderWork = 8 * maxRowBytes // bytes split while trying headers: the longest row with every separator
	maxIDBytes    = 1024
	maxXMLTags    = 50_000_000
	maxTick       = 1<<63 - 1 // leaves a replay room to run past the last tick
)
