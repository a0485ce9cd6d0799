package history

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

// What one answer may hold, and how many journals it may read going forward.
const (
	pageBytes    = events.MaxReplyBytes / 2
	pageJournals = 4
)

// followPause gathers a busy cluster's entries, so that following costs the same at any rate.
const followPause = 50 * time.Millisecond

// Happenings answers a question about what has happened. Gaps pass every filter but those of time.
func (a *Archive) Happenings(ctx context.Context, q *events.ListHistory) (events.History, error) {
	after, err := parseCursor(q.After)
	if err != nil {
		return events.History{}, err
	}
	s := &search{ListHistory: q, archive: a, after: after, text: strings.ToLower(q.Search)}
	for timeUp := time.After(events.MaxHold); ; {
		if q.Wait {
			time.Sleep(followPause)
		}
		if s.contents, err = a.kept(ctx, false); err != nil {
			return events.History{}, err
		}
		page, err := s.page(ctx)
		if err != nil || !q.Wait || page.More || len(page.Happenings) > 0 {
			return page, err
		}
		select {
		case <-s.grown:
		case <-timeUp:
			return page, nil
		case <-ctx.Done():
			return page, ctx.Err()
		}
	}
}

type search struct {
	*events.ListHistory
	contents
	archive *Archive
	after   place
	text    string
	nodes   []events.NodeID
}

// page returns the next answer, and moves the search past it.
func (s *search) page(ctx context.Context) (page events.History, err error) {
	if err := s.findNodes(ctx); err != nil {
		return page, err
	}
	gather := s.earliest
	if s.Latest > 0 {
		gather = s.newest
	}
	found, reached, err := gather(ctx)
	page.More = reached < len(s.segments)
	if reached > 0 {
		s.after = slices.MaxFunc([]place{s.after, beyond(s.segments[reached-1].Last)}, place.compare)
	}
	size := 0
	for i, n := range found {
		page.Happenings = append(page.Happenings, n.happening())
		if size += 100 + len(n.By) + len(n.Node) + len(n.Text); size >= pageBytes && i+1 < len(found) {
			s.after, page.More = n.at, true
			break
		}
	}
	// One who follows is told of this gap once, when it ends.
	if !page.More && !s.Wait && s.endsInGap() && (s.Until == 0 || s.lastTime() < s.Until) {
		gap := note{Kind: events.KindGap, Text: "what happened lately could not be recorded; see the controller's log", at: s.after, time: s.lastTime()}
		page.Happenings = append(page.Happenings, gap.happening())
	}
	page.Next = s.after.cursor()
	return page, err
}

func (c contents) lastTime() events.WallTime {
	if len(c.segments) == 0 {
		return c.latest.Stamp.Wall
	}
	return c.segments[len(c.segments)-1].Until
}

// findNodes goes by the latest state, since a node never changes its id.
func (s *search) findNodes(ctx context.Context) (err error) {
	if s.Node == "" || len(s.segments) == 0 {
		return nil
	}
	view := s.latest
	if view == nil {
		if view, err = s.archive.At(ctx, s.lastTime()); err != nil {
			return err
		}
	}
	s.nodes = view.NodesAt(s.Node)
	return nil
}

// earliest returns the first matches, and how many segments it has been through.
func (s *search) earliest(ctx context.Context) (found []*note, reached int, err error) {
	for journals := 0; reached < len(s.segments) && journals < pageJournals && len(found) < pageBytes/100; reached++ {
		if !s.segments[reached].recent && s.concerns(&s.segments[reached]) {
			journals++
		}
		more, err := s.within(ctx, reached)
		if err != nil {
			return nil, 0, err
		}
		found = append(found, more...)
	}
	return found, reached, nil
}

func (s *search) newest(ctx context.Context) (found []*note, reached int, err error) {
	for i := len(s.segments) - 1; i >= 0 && len(found) < s.Latest; i-- {
		earlier, err := s.within(ctx, i)
		if err != nil {
			return nil, 0, err
		}
		found = append(earlier, found...)
	}
	return found[max(len(found)-s.Latest, 0):], len(s.segments), nil
}

func (s *search) concerns(part *segment) bool {
	return part.Last > part.First && part.Last >= s.after.index && part.Until >= s.Since && (s.Until == 0 || part.From <= s.Until) && s.App <= part.LastApp
}

// missesBefore reports whether a gap before a segment could hide a match.
func (s *search) missesBefore(i int) bool {
	part := &s.segments[i]
	return s.followsGap(i) && s.after.index <= part.First && s.App <= part.LastApp &&
		part.From >= s.Since && (s.Until == 0 || i == 0 || s.segments[i-1].Until < s.Until)
}

// within returns the matches in a segment, after any gap that comes before it.
func (s *search) within(ctx context.Context, i int) (found []*note, err error) {
	part := &s.segments[i]
	if s.missesBefore(i) {
		gap := &note{Kind: events.KindGap, Text: "earlier history is not kept", at: beyond(part.First), time: part.From}
		if i > 0 {
			gap.Text = fmt.Sprintf("history is missing from %s to %s", timeText(s.segments[i-1].Until), timeText(part.From))
		}
		found = append(found, gap)
	}
	if !s.concerns(part) {
		return found, nil
	}
	notes, err := s.archive.notes(ctx, part)
	first, seen := slices.BinarySearchFunc(notes, s.after, func(n note, p place) int { return n.at.compare(p) })
	if seen {
		first++
	}
	for j := first; j < len(notes); j++ {
		if s.matches(&notes[j]) {
			found = append(found, &notes[j])
		}
	}
	return found, err
}

func (s *search) matches(n *note) bool {
	return n.time >= s.Since && (s.Until == 0 || n.time <= s.Until) &&
		(s.App == 0 || n.App == s.App) &&
		(s.User == "" || n.By == s.User || n.Owner == s.User) &&
		(len(s.Kinds) == 0 || slices.Contains(s.Kinds, n.Kind)) &&
		(s.Node == "" || s.aboutNode(n)) &&
		(s.text == "" || strings.Contains(strings.ToLower(n.Text), s.text))
}

// aboutNode lets a host stand for its agents, in the question and in the note.
func (s *search) aboutNode(n *note) bool {
	return n.Node == s.Node || events.Host(n.Node) == s.Node || n.Node == events.Host(s.Node) ||
		slices.ContainsFunc(n.Nodes, func(id events.NodeID) bool { return slices.Contains(s.nodes, id) })
}

func (a *Archive) notes(ctx context.Context, s *segment) (notes []note, err error) {
	if s.recent {
		return s.notes, nil
	}
	if last := a.lastSearched.Load(); last != nil && last.Span == s.Span {
		return last.notes, nil
	}
	if err := a.searching.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.searching.Release(1)
	for r, err := range s.records {
		if err != nil {
			return nil, err
		}
		notes = append(notes, r.placedNotes()...)
	}
	a.lastSearched.Store(&segment{summary: s.summary, notes: notes})
	return notes, nil
}
