// Package journal keeps the directory of an index's journal: it writes the logs
// and checkpoints, finds what they hold after a crash, and numbers the feed.
//
// The directory has logs numbered from 1, and checkpoints. Checkpoint n is the state
// in which log n begins. A crash may keep any part of what was not synced, so:
//
//  1. A file gets its name only when its first content is synced, and is relied on
//     only when the directory is synced too. So a checkpoint, and a log's header,
//     are whole or absent.
//  2. Package zones appends a change before anyone can see it, and under one lock
//     with showing it. So a record comes after all that it depends on, and every
//     prefix of the records is a state that the index could have been in.
//  3. One goroutine takes all the records that are waiting, writes them and syncs
//     once. Only then does it report them durable, and show their events.
//  4. After each sync it writes a mark that holds its own offset. Bytes before a mark
//     were on disk before the mark was written, so a fault among them is damage. A
//     fault with no mark after it may be a write that never finished: the torn tail.
//     Only a whole record is applied.
//  5. Log n+1 is made when log n is synced, and its header says how much of log n
//     counts. So a tail is dropped without changing the file, for good, and only
//     the last log can have one.
//  6. A checkpoint's state is fixed under the lock of step 2, at the point where the
//     next log begins. It is written after that log is made, and older files are
//     removed after it. So the newest checkpoint always has all its logs.
//  7. Opening plays those logs over it. A killed process may have left records and
//     names that were never synced, or whose sync failed. So opening writes the last
//     log again from its last mark, and syncs it and the directory. Then it makes the
//     next log, before anything is shown.
//  8. An event gets its number in its tick's record, and a checkpoint holds those that
//     are not acknowledged. By 3 and 7 an event that was shown is recovered, under
//     the same number. A number is given again only if its record was dropped, and
//     then nobody has seen it.
//  9. The first failure ends all writing. A failed sync may leave bytes that read back
//     and will never reach the disk, so the log is also cut back to its last sync.
package journal
