package events

import (
	"cmp"
	"maps"
	"time"

	"github.com/weft/weft/resources"
)

// Configure replaces the cluster's configuration, whole or not at all.
type Configure struct{ Config Config }

// Config is the cluster file. Labels and timeouts that it leaves out stay as
// they are; anything else that it leaves out returns to its default.
type Config struct {
	Resources     Map[resources.Definition] `yaml:"resources,omitempty"`
	OverMaximum   OverMaximum               `yaml:"over_maximum,omitempty"`
	Profiles      Map[resources.Amounts]    `yaml:"profiles,omitempty"`
	Labels        Map[LabelConfig]          `yaml:"labels,omitempty"`
	Queues        Map[QueueConfig]          `yaml:"queues,omitempty"`
	Groups        Map[[]string]             `yaml:"groups,omitempty"`
	Mappings      []Mapping                 `yaml:"mappings,omitempty"`
	MasterPercent int                       `yaml:"master_percent,omitempty"`
	Preemption    Preemption                `yaml:"preemption,omitempty"`
	Reservation   Reservation               `yaml:"reservation,omitempty"`
	Locality      Locality                  `yaml:"locality,omitempty"`
	Timeouts      Timeouts                  `yaml:"timeouts,omitempty"`
}

// Keeping returns c with the labels and timeouts of current that it leaves out.
func (c Config) Keeping(current Config) Config {
	labels := Map[LabelConfig]{}
	maps.Copy(labels, current.Labels)
	maps.Copy(labels, c.Labels)
	c.Labels, c.Timeouts = labels, Timeouts{
		Node:   cmp.Or(c.Timeouts.Node, current.Timeouts.Node),
		Master: cmp.Or(c.Timeouts.Master, current.Timeouts.Master),
		Grant:  cmp.Or(c.Timeouts.Grant, current.Timeouts.Grant),
	}
	return c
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
		Within("queues", checkQueues(config.Queues, 1, new(0))),
		checkRange("master_percent", config.MasterPercent, 0, 100),
		checkTime("locality.delay", config.Locality.Delay),
		checkTime("preemption.grace", config.Preemption.Grace),
		checkTime("reservation.after", config.Reservation.After),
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

func checkTime(name string, length *time.Duration) error {
	if length != nil && (*length < 0 || *length > longestTime) {
		return Refuse(Invalid, "%s is %v; it must be from 0 to a year", name, *length)
	}
	return nil
}

func checkTimeout(name string, timeout time.Duration) error {
	const shortest = 200 * time.Millisecond
	if timeout != 0 && (timeout < shortest || timeout > longestTime) {
		return Refuse(Invalid, "the %s timeout is %v; it must be from %v to a year", name, timeout, shortest)
	}
	return nil
}

// CheckConfig returns the Receipt or the refusal that Configure would, and changes nothing.
type CheckConfig struct{ Configure }
