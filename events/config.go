package events

import (
	"cmp"
	"time"

	"github.com/weft/weft/resources"
)

// Configure replaces the cluster's configuration, whole or not at all.
type Configure struct{ Config Config }

// Config is the cluster file. Labels and timeouts that it leaves out stay as
// they are; anything else that it leaves out returns to its default.
type Config struct {
	Resources   Map[resources.Definition] `yaml:"resources,omitempty"`
	OverMaximum OverMaximum               `yaml:"over_maximum,omitempty"`
	Profiles    Map[resources.Amounts]    `yaml:"profiles,omitempty"`
	Labels      Map[LabelConfig]          `yaml:"labels,omitempty"`
	Locality    Locality                  `yaml:"locality,omitempty"`
	Timeouts    Timeouts                  `yaml:"timeouts,omitempty"`
}

// OverMaximum says what becomes of a request that is too large.
type OverMaximum string

// The choices. The default is to refuse.
const (
	RefuseOverMaximum OverMaximum = "refuse"
	CapOverMaximum    OverMaximum = "cap"
)

// Locality is how the cluster treats preferred places.
type Locality struct {
	Delay *time.Duration `yaml:"delay,omitempty"` // before each relaxation
}

// Timeouts say how long the cluster waits before it gives up on something.
type Timeouts struct {
	Node   time.Duration `yaml:"node,omitempty"`   // for a heartbeat
	Master time.Duration `yaml:"master,omitempty"` // for a poll of an unmanaged master
	Grant  time.Duration `yaml:"grant,omitempty"`  // for a master to start a container
}

const longestTime = 365 * 24 * time.Hour

// Check implements Body.
func (c *Configure) Check() error {
	config := &c.Config
	err := cmp.Or(
		checkLength("profiles", len(config.Profiles), MaxProfiles),
		Within("labels", checkLabels(sortedKeys(config.Labels))),
		Within("locality", (&Where{Delay: config.Locality.Delay}).check(0, nil)),
		checkTimeout("node", config.Timeouts.Node),
		checkTimeout("master", config.Timeouts.Master),
		checkTimeout("grant", config.Timeouts.Grant),
	)
	for _, name := range sortedKeys(config.Profiles) {
		if len(name) > MaxName || !attributeKey.MatchString(name) {
			err = cmp.Or(err, error(Refuse(Invalid, "profiles: %.64q must be a name of letters, digits and _ . / -", name)))
		}
	}
	if over := config.OverMaximum; err == nil && over != "" && over != RefuseOverMaximum && over != CapOverMaximum {
		return Refuse(Invalid, "over_maximum is %.64q; it must be refuse or cap", over)
	}
	return err
}

func checkTimeout(name string, timeout time.Duration) error {
	const shortest = 200 * time.Millisecond
	if timeout != 0 && (timeout < shortest || timeout > longestTime) {
		return Refuse(Invalid, "the %s timeout is %v; it must be from %v to a year", name, timeout, shortest)
	}
	return nil
}
