package doctor

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weft/weft/events"
)

const (
	skewWarning = 2 * time.Second
	skewFault   = time.Hour // the life of a token
	syncWarning = 20 * time.Millisecond
	syncFault   = 125 * time.Millisecond // half an election timeout
	lowDisk     = 2 << 30
)

// Verdict says how serious a finding is.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Fault   Verdict = "fault"
)

// Finding is the result of one check of one machine.
type Finding struct {
	Subject string  `json:"subject"`
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// chart gathers the findings on one subject.
type chart struct {
	subject  string
	findings []Finding
}

func (c *chart) note(check string, verdict Verdict, format string, args ...any) {
	c.findings = append(c.findings, Finding{c.subject, check, verdict, fmt.Sprintf(format, args...)})
}

func grade[T ~int64](value, warning, fault T) Verdict {
	switch {
	case value >= fault:
		return Fault
	case value >= warning:
		return Warning
	}
	return OK
}

// examination judges one that was asked for and answered at the given times.
func (c *chart) examination(e events.Examination, asked, answered time.Time, controller bool) {
	// The other clock was read somewhere in this span, so the skew is at least the distance to it.
	skew := max(asked.Sub(e.Wall.Time()), e.Wall.Time().Sub(answered.Add(-e.Took)), 0)
	if verdict := grade(skew, skewWarning, skewFault); verdict == OK {
		c.note("clock", OK, "within %v of this machine's", skewWarning)
	} else {
		c.note("clock", verdict, "%v off this machine's; run NTP on both", skew.Round(time.Second))
	}
	c.disk(e, controller)
	c.certificate(e.Certificate, e.Wall)
	if len(e.Unreachable) > 0 {
		c.note("ports", Fault, "it cannot reach %s", strings.Join(e.Unreachable, "; "))
	} else if controller {
		c.note("ports", OK, "it reaches every controller")
	}
}

func (c *chart) disk(e events.Examination, controller bool) {
	sync := e.Sync.Round(10 * time.Microsecond)
	switch {
	case e.DiskFault != "":
		c.note("disk", Fault, "%s", e.DiskFault)
	case e.FreeBytes < lowDisk:
		c.note("disk", Warning, "only %d MiB are free", e.FreeBytes>>20)
	case controller && sync >= syncWarning:
		c.note("disk", grade(sync, syncWarning, syncFault), "a sync takes %v, and every commit waits for two; use an SSD", sync)
	default:
		c.note("disk", OK, "a sync takes %v; %d GiB are free", sync, e.FreeBytes>>30)
	}
}

func (c *chart) certificate(v events.Validity, now events.WallTime) {
	switch expires := v.Expires.Time().Format(time.RFC3339); {
	case v.Spent(3, now):
		c.note("certificate", Fault, "it expired at %s", expires)
	case v.Spent(2, now):
		c.note("certificate", Warning, "it expires at %s, and should have been renewed by now; can its file be written?", expires)
	default:
		c.note("certificate", OK, "good until %s", expires)
	}
}

func (c *chart) cgroups(enforces []string) {
	if missing := slices.DeleteFunc([]string{"memory", "cpu", "pids"}, func(limit string) bool { return slices.Contains(enforces, limit) }); len(missing) > 0 {
		c.note("cgroups", Warning, "containers are not held to their %s; run the agent as root, or delegate a cgroup to it", strings.Join(missing, ", "))
	} else {
		c.note("cgroups", OK, "it enforces %s", strings.Join(enforces, ", "))
	}
}

func (c *chart) quorum(controllers []events.ControllerInfo, leader string) {
	voters, releases := 0, map[string]bool{}
	for _, info := range controllers {
		if info.Role != "joining" {
			voters++
		}
		if info.Release != "" {
			releases[info.Release] = true
		}
	}
	switch {
	case leader == "":
		c.note("quorum", Fault, "no controller leads")
	case voters < 3:
		c.note("quorum", Warning, "the cluster stops if any controller does; run three")
	case voters%2 == 0:
		c.note("quorum", Warning, "%d controllers outlive no more faults than %d", voters, voters-1)
	default:
		c.note("quorum", OK, "%s leads %d controllers", leader, voters)
	}
	if len(releases) > 1 {
		c.note("release", Warning, "the controllers run %d different releases; finish the upgrade", len(releases))
	}
}
