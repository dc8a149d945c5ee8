package trigger

import (
	"context"
	"errors"
	"fmt"

	"github.com/vicinity/vicinity/internal/cut"
	"github.com/vicinity/vicinity/internal/journal"
	"github.com/vicinity/vicinity/zones"
)

// ErrFeed refuses a journal that keeps no feed, and the number of an event that has
// been acknowledged or is yet to come.
var ErrFeed = errors.New("trigger: not in the feed")

// eventsPerRead is about the most that one Read returns.
const eventsPerRead = 4096

// FeedEvent is an event of a region or of a pair. The other of the two has the Kind 0.
type FeedEvent struct {
	// Number counts from 1 with no gaps, and never stands for another event, crash or not.
	Number  uint64
	Tick    uint64 // of its evaluation
	Section string // the name of its regions' or pairs' section
	Region  Event
	Pair    PairEvent
	Reason  Reason // of a region's Leave, with [Regions.TrackReasons]
}

// Feed is the events of the regions and pairs whose sections a journal keeps. It shows
// those of a record once that is on disk: section by section, in the order that the
// journal was given them, and each section's in the order of its evaluations.
//
// It is safe for concurrent use. A journal has one feed, however many Feeds show it, so
// several consumers acknowledge only what they all have.
type Feed struct{ log *journal.Log }

// NewFeed returns the feed of a journal that was opened with the option Feed.
func NewFeed(j *zones.Journal) (*Feed, error) {
	if j == nil || !cut.Of(j).Journal.Recorder.Feed {
		return nil, fmt.Errorf("%w: it needs a journal that was opened with the option Feed", ErrFeed)
	}
	return &Feed{cut.Of(j).Journal.Recorder.Log}, nil
}

// Read waits until there is an event with the number from, and appends to dst that one
// and up to a few thousand after it. The number 0 stands for the first that is not
// acknowledged. A tick's events come only after [zones.Journal.Record].
//
// Events that are there are returned even if ctx has ended, so such a context makes it a
// poll. If there are none, it fails once ctx has ended, or the journal has failed or
// closed. The last gives [zones.ErrClosed], which is how a consumer learns to stop.
func (f *Feed) Read(ctx context.Context, dst []FeedEvent, from uint64) ([]FeedEvent, error) {
	batches, first, err := f.log.Read(ctx, from, eventsPerRead)
	had := len(dst)
	for i := 0; i < len(batches) && err == nil; i++ {
		err = decodeBatch(&batches[i], func(e *FeedEvent) {
			if e.Number >= first {
				dst = append(dst, *e)
			}
		})
		if err != nil {
			dst, err = dst[:had], fmt.Errorf("%w: %w", zones.ErrCorrupt, err)
		}
	}
	return dst, feedError("read", err)
}

// Acknowledge drops the events up to the one with the given number, and returns once that
// is on disk. The others are shown again after a restart. It shares its sync with commits.
func (f *Feed) Acknowledge(number uint64) error {
	return feedError("acknowledge", f.log.Acknowledge(number))
}

func feedError(verb string, err error) error {
	if number, ok := errors.AsType[journal.NumberError](err); ok {
		return fmt.Errorf("%w: %w", ErrFeed, number)
	} else if err != nil {
		return fmt.Errorf("trigger: %s feed: %w", verb, err)
	}
	return nil
}
