package zones

// feedProgress follows the feed's consumer, so that keys outlast the events that name them.
// It waits for one record at a time to be acknowledged, so it lags by up to twice as much.
type feedProgress struct {
	seq uint64 // the events from before this cut are all acknowledged

	nextSeq, nextEvent uint64 // a later record's cut, and the last event by then
}

// followFeed is called after each record, and once on opening.
func (j *Journal) followFeed(opening bool) {
	if !j.opts.Feed {
		return
	}
	p, s, seq := &j.consumed, j.log.Stats(), j.index.hub.Cut.Seq
	switch {
	case opening || s.Acknowledged == s.Appended:
		*p = feedProgress{seq, seq, s.Appended}
	case s.Acknowledged >= p.nextEvent:
		*p = feedProgress{p.nextSeq, seq, s.Appended}
	}
}

// feedLag returns for how many of the fences before this one a journal's feed may still
// show events. Only a fence may call it, once its cut is published.
func (x *Index) feedLag() uint64 {
	if j := x.journal.Load(); j != nil && j.opts.Feed {
		return x.hub.Cut.Seq - 1 - j.consumed.seq
	}
	return 0
}
