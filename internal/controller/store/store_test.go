package store

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

func TestOnlyWholeFilesAreKeptAndOnlyUnneededOldOnesGo(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	key := func(text string) events.FileKey {
		return events.FileKey{User: "ann", Hash: transport.Digest([]byte(text))}
	}
	put := func(name, text string, size int64) error { return s.Put(key(name), size, strings.NewReader(text)) }
	if err := errors.Join(put("old", "old", 3), put("needed", "needed", 6), put("needed", "needed", 6)); err != nil {
		t.Fatal(err)
	}
	if !errors.Is(put("a", "b", 1), events.Invalid) || put("cut", "cu", 3) == nil || !errors.Is(put("huge", "", events.MaxFileBytes+1), events.TooLarge) {
		t.Error("a bad file was accepted")
	}
	if err := s.Sweep(nil, time.Now().Add(-time.Hour)); err != nil || !s.Has(key("old")) {
		t.Errorf("a new file was swept: %v", err)
	}
	if err := s.Sweep([]events.FileKey{key("needed")}, time.Now().Add(time.Hour)); err != nil || !errors.Is(s.Renew(key("old")), events.NotFound) {
		t.Errorf("an old file was kept: %v", err)
	}
	reopened, err := Open(dir)
	if want := (usage{6, 1}); err != nil || s.held["ann"] != want || reopened.held["ann"] != want || s.arriving != 0 {
		t.Errorf("it counts %v, and after a restart %v: %v", s.held, reopened.held, err)
	}
	s.count("ann", maxUserBytes, 0)
	if err := put("more", "more", 4); !errors.Is(err, events.TooLarge) {
		t.Errorf("past the quota it gave %v", err)
	}
}
