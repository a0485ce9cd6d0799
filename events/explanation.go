package events

import "github.com/weft/weft/resources"

// Why returns the Explanation of an application.
type Why struct {
	unchecked
	App AppID
}

// Explanation says what an application waits for.
type Explanation struct {
	App     AppID    `json:"app"`
	State   AppState `json:"state"`
	Message string   `json:"message,omitempty"`
	Tasks   Tasks    `json:"tasks"`
	Waits   []Wait   `json:"waits"`
	Omitted int      `json:"omitted,omitempty"` // further requests that wait

	Waited  []Waited `json:"waited"`                   // its whole wait so far, largest cause first
	Sampled bool     `json:"waited_sampled,omitempty"` // so those times are estimates
}

// Waited is the time for which one cause held an application back.
type Waited struct {
	Cause  string `json:"cause"` // the Rule of a Blocker, or one of those below
	Millis int64  `json:"ms"`
}

// The causes that are not rules.
const (
	OthersFirst = "turn"       // nodes had room, and its turn had not come
	Unrecorded  = "unrecorded" // the history lacks this time, in which it may have waited
	Unexamined  = "unexamined" // the history could not be read quickly enough
)

// Wait explains one request that waits.
type Wait struct {
	Request   string          `json:"request"` // such as "stage map" or "ask 7"
	Count     int             `json:"count"`
	Resources resources.Named `json:"resources"`
	Millis    int64           `json:"waited_ms"`
	Nodes     int             `json:"nodes"`     // that the cluster knows
	Available int             `json:"available"` // that could take one now
	Held      bool            `json:"held"`      // by something other than the nodes
	Blockers  []Blocker       `json:"blockers"`
	Notes     []string        `json:"notes,omitempty"` // its standing, and what is being done for it
	Fixes     []Fix           `json:"fixes"`           // smallest first
}

// Blocker is a rule that keeps a request from starting. A node may break several.
type Blocker struct {
	Rule    string      `json:"rule"`
	Removed int         `json:"removed"` // nodes that passed every earlier rule, but not this one
	Detail  string      `json:"detail"`
	Short   []Shortfall `json:"short,omitempty"`
}

// Shortfall is one type that nodes have too little of.
type Shortfall struct {
	Type  string          `json:"type"`
	Nodes int             `json:"nodes"`
	By    resources.Named `json:"by"` // on the node that comes closest
}

// Fix is a set of changes after which a node could take the request.
type Fix struct {
	Node      string          `json:"node,omitempty"`
	Rules     []string        `json:"rules"`               // that it overcomes
	Resources resources.Named `json:"resources,omitempty"` // the size to ask for, if a smaller one would do
	Detail    string          `json:"detail"`
}

// DryRun returns the Preview of a job, or the refusal that Submit would give.
type DryRun struct{ Job Job }

// Check implements Body.
func (d *DryRun) Check() error { return d.Job.Check() }

// Preview says what submitting a job would do.
type Preview struct {
	Resources resources.Named `json:"resources"`  // of the first stage
	StartsNow bool            `json:"starts_now"` // at least one task would
	Queue     string          `json:"queue"`
	Existing  AppID           `json:"existing,omitempty"`
	Stages    []StagePreview  `json:"stages"`
	Waits     []Wait          `json:"waits"`
	Notes     []string        `json:"notes,omitempty"`
}

// StagePreview is one stage's part of a Preview.
type StagePreview struct {
	Name      string          `json:"name"`
	Count     int             `json:"count"`
	Starting  int             `json:"starting"` // tasks that would be placed now
	Resources resources.Named `json:"resources"`
	Sources   []Source        `json:"sources"`
}

// Source says where the amount of one type came from.
type Source struct {
	Type   string `json:"type"`
	Amount string `json:"amount"`
	From   string `json:"from"`             // "given", "profile NAME" or "default"
	Change string `json:"change,omitempty"` // what normalization did to it
}

// Listed makes every list in waits an array in JSON, even an empty one.
func Listed(waits []Wait) []Wait {
	for i, wait := range waits {
		waits[i].Blockers, waits[i].Fixes = append([]Blocker{}, wait.Blockers...), append([]Fix{}, wait.Fixes...)
	}
	return append([]Wait{}, waits...)
}

// Listed makes every list in an explanation an array in JSON, even an empty one.
func (e Explanation) Listed() Explanation {
	e.Waits, e.Waited = Listed(e.Waits), append([]Waited{}, e.Waited...)
	return e
}
