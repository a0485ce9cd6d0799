package cli

import (
	"testing"
	"time"
)

func TestTimesAreReadInEveryForm(t *testing.T) {
	now := time.Date(2027, 1, 2, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"03:10":                    "2027-01-02T02:10:00Z",
		"23:10:05":                 "2027-01-01T22:10:05Z",
		"2026-12-31 03:10":         "2026-12-31T02:10:00Z",
		"2027-01-02T03:10:00.125Z": "2027-01-02T03:10:00.125Z",
		"10m":                      "2027-01-02T10:50:00Z",
		"2d":                       "2026-12-31T11:00:00Z",
		"25:00":                    "",
		"10":                       "",
		"":                         "",
	} {
		got, err := parseTime(text, now)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%q gives %v and %v, not %q", text, got, err, want)
		}
	}
}
