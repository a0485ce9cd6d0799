package importer

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/conf"
)

// Outcome is what became of a setting.
type Outcome string

// The outcomes.
const (
	Kept         Outcome = "kept"
	Approximated Outcome = "approximated"
	Ignored      Outcome = "ignored"
)

// byDefault stands for the file of a setting that YARN assumes.
const byDefault = "(default)"

// Setting is one line of the report. It leaves out the value, which may be a
// password. Its methods take nil for a setting that is not set.
type Setting struct {
	File    string  `json:"file"`
	Line    int     `json:"line,omitempty"`
	Name    string  `json:"name"`
	Outcome Outcome `json:"outcome"`
	Note    string  `json:"note"` // what it became, or why not

	value string
	noted map[string]bool
}

func (s *Setting) keep(format string, args ...any)        { s.record(Kept, format, args...) }
func (s *Setting) approximate(format string, args ...any) { s.record(Approximated, format, args...) }
func (s *Setting) ignore(format string, args ...any)      { s.record(Ignored, format, args...) }

// record adds to the note. A setting whose parts fared differently is approximated.
func (s *Setting) record(outcome Outcome, format string, args ...any) {
	switch note := fmt.Sprintf(format, args...); {
	case s == nil:
	case s.Outcome == "":
		s.Outcome, s.Note, s.noted = outcome, note, map[string]bool{note: true}
	case !s.noted[note]:
		if s.Note, s.noted[note] = events.Clip(s.Note+"; "+note), true; outcome != s.Outcome {
			s.Outcome = Approximated
		}
	}
}

// Place returns the setting's file, and its line if that is known.
func (s *Setting) Place() string { return strings.TrimSuffix(fmt.Sprint(s.File, ":", s.Line), ":0") }

func (s *Setting) text() string {
	if s == nil {
		return ""
	}
	return strings.TrimSpace(s.value)
}

// commaList splits text at commas, and drops blanks and repeats.
func commaList(text string) (items []string) {
	seen := map[string]bool{"": true}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); !seen[item] {
			items, seen[item] = append(items, item), true
		}
	}
	return items
}

// settings is the table of all that was read. It keeps the first error, so
// that the steps need not pass errors on.
type settings struct {
	properties conf.Config
	taken      map[*conf.Property]*Setting
	err        error
}

func newSettings() *settings { return &settings{taken: map[*conf.Property]*Setting{}} }

func (t *settings) of(p *conf.Property) *Setting {
	if t.taken[p] == nil {
		t.taken[p] = &Setting{File: p.File, Line: p.Line, Name: p.Name, value: p.Value}
	}
	return t.taken[p]
}

// add enters a setting that is not from a file of properties.
func (t *settings) add(file string, line int, name, value string) *Setting {
	p := &conf.Property{File: file, Line: line, Name: name, Value: value}
	t.properties.Add(p)
	return t.of(p)
}

// takeUntrimmed is take for lists of access, in which a lone space means nobody.
func (t *settings) takeUntrimmed(name string) *Setting {
	p := t.properties.InForce(name)
	if p == nil || p.Value == "" {
		return nil
	}
	s := t.of(p)
	if p.Markup != "" {
		t.refuse(s, "its value has the element <%s> in it; is this a template?", p.Markup)
	}
	var err error
	if s.value, err = t.properties.Expand(p.Value); err != nil {
		t.refuse(s, "%v", err)
	}
	return s
}

// take returns a setting with its variables expanded, or nil if it is unset or blank.
func (t *settings) take(name string) *Setting {
	s := t.takeUntrimmed(name)
	if s.text() == "" {
		s.ignore(emptyNote)
		return nil
	}
	return s
}

// takeOr is take for a setting whose default matters enough to be reported.
func (t *settings) takeOr(name, value string) *Setting {
	if s := t.take(name); s != nil {
		return s
	}
	return t.add(byDefault, 0, name, value)
}

func (t *settings) ignoreUnder(prefix, format string, args ...any) {
	for _, p := range t.properties.Properties {
		if strings.HasPrefix(p.Name, prefix) {
			t.of(p).ignore(format, args...)
		}
	}
}

func (t *settings) fail(err error) { t.err = cmp.Or(t.err, err) }

func (t *settings) refuse(s *Setting, format string, args ...any) {
	t.fail(fmt.Errorf("%s: %.200s: %s", s.Place(), s.Name, fmt.Sprintf(format, args...)))
}

// number reads a setting that is set.
func (t *settings) number(s *Setting, low, high float64) float64 {
	n, err := strconv.ParseFloat(s.text(), 64)
	if err != nil || !(n >= low && n <= high) {
		t.refuse(s, "%.64q must be a number from %s to %s", s.text(), decimal(low), decimal(high))
		return low
	}
	return n
}

func (t *settings) count(s *Setting) int {
	n, err := strconv.ParseInt(s.text(), 10, 64)
	if err != nil {
		t.refuse(s, "%.64q must be a whole number", s.text())
	}
	return int(n)
}

// oneOf returns the value in lower case, or the first choice for a setting that is not set.
func (t *settings) oneOf(s *Setting, choices ...string) string {
	value := cmp.Or(strings.ToLower(s.text()), choices[0])
	if !slices.Contains(choices, value) {
		t.refuse(s, "%.64q must be %s", s.text(), strings.Join(choices, " or "))
	}
	return value
}

func (t *settings) isTrue(s *Setting) bool { return t.oneOf(s, "false", "true") == "true" }

// decimal writes a number to three places, which is as fine as a weight goes.
func decimal(n float64) string { return strconv.FormatFloat(math.Round(n*1000)/1000, 'f', -1, 64) }

const emptyNote = "it is empty, which Hadoop takes as not set"

// report returns every setting, in the order read.
func (t *settings) report(dir string) []*Setting {
	report := []*Setting{}
	for _, p := range t.properties.Properties {
		s := t.of(p)
		switch winner := t.properties.InForce(p.Name); {
		case s.Outcome != "":
		case p.Markup != "":
			s.ignore("its value is the element <%s> and not text; is this a template?", p.Markup)
		case p.Value == "":
			s.ignore(emptyNote)
		case winner != p && winner.Final:
			s.ignore("it is final at %s:%d", filepath.Base(winner.File), winner.Line)
		case winner != p:
			s.ignore("it is set again at %s:%d", filepath.Base(winner.File), winner.Line)
		default:
			s.ignore("%s", whyIgnored(p.Name))
		}
		if short, err := filepath.Rel(dir, s.File); err == nil && filepath.IsLocal(short) {
			s.File = short
		}
		report = append(report, s)
	}
	return report
}
