package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/program"
	"github.com/weft/weft/transport"
)

const timeForms = `03:10, "2027-01-02 03:10", RFC 3339, or a time ago such as 10m or 2d`

// moment is the value of a flag that takes a time. Zero is not given.
type moment struct{ time.Time }

func (m *moment) Type() string { return "TIME" }

func (m *moment) String() string {
	if m.IsZero() {
		return ""
	}
	return m.Format(time.RFC3339)
}

func (m *moment) Set(text string) (err error) {
	m.Time, err = parseTime(text, time.Now())
	return err
}

func (m *moment) wall() events.WallTime {
	if m.IsZero() {
		return 0
	}
	return max(transport.Wall(m.Time), 1)
}

// parseTime reads a time without a zone as being in that of now.
func parseTime(text string, now time.Time) (time.Time, error) {
	if ago, err := program.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if clock, err := time.Parse(layout, text); err == nil {
			t := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), now.Location())
			if t.After(now) {
				t = t.AddDate(0, 0, -1)
			}
			return t, nil
		}
	}
	return time.Time{}, errors.New("give a time as " + timeForms)
}

// withAt lets a reading command be asked of the past.
func withAt(command *cobra.Command) *cobra.Command {
	command.Flags().Var(new(moment), "at", "as it was at this time: "+timeForms)
	return command
}

// askedTime returns the value of --at, which is zero if there is none.
func askedTime(command *cobra.Command) time.Time {
	if flag := command.Flags().Lookup("at"); flag != nil {
		if at, ok := flag.Value.(*moment); ok {
			return at.Time
		}
	}
	return time.Time{}
}

// now is the time that the command is about.
func (c *call) now() time.Time {
	if at := askedTime(c.Command); !at.IsZero() {
		return at
	}
	return time.Now()
}
