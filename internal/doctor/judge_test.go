package doctor

import (
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

func TestEachAilmentIsFoundAndNothingElse(t *testing.T) {
	asked := time.Now()
	now := transport.Wall(asked)
	const day = 24 * 3600 * 1000
	for _, c := range []struct {
		want   string
		change func(*events.Examination)
	}{
		{"", func(*events.Examination) {}},
		{"", func(e *events.Examination) { e.Wall += 9000 }}, // within the round trip
		{"clock warning", func(e *events.Examination) { e.Wall -= 3000 }},
		{"clock fault", func(e *events.Examination) { e.Wall += day }},
		{"disk warning", func(e *events.Examination) { e.Sync = 30 * time.Millisecond }},
		{"disk fault", func(e *events.Examination) { e.Sync = time.Second }},
		{"disk warning", func(e *events.Examination) { e.FreeBytes = 1 << 20 }},
		{"certificate warning", func(e *events.Examination) { e.Certificate.Issued -= 300 * day }},
		{"certificate fault", func(e *events.Examination) { e.Certificate.Expires = now - 1 }},
		{"ports fault", func(e *events.Examination) { e.Unreachable = []string{"Raft of c2"} }},
	} {
		e := events.Examination{Wall: now, FreeBytes: 1 << 40, Certificate: events.Validity{Issued: now - day, Expires: now + 89*day}}
		c.change(&e)
		var found chart
		found.examination(e, asked, asked.Add(10*time.Second), true)
		got := ""
		for _, f := range slices.DeleteFunc(found.findings, func(f Finding) bool { return f.Verdict == OK }) {
			got += f.Check + " " + string(f.Verdict)
		}
		if got != c.want {
			t.Errorf("%+v gave %q, not %q", e, got, c.want)
		}
	}
}
