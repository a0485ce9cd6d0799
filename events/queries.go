package events

import (
	"time"

	"github.com/weft/weft/resources"
)

// MaxHold is the longest that a query waits for news before it is answered.
const MaxHold = 2 * time.Second

// Page is part of a listing. Asking again with After set to Next gives the
// next part; Next is zero on the last.
type Page[T any] struct {
	Items []T
	Next  uint64
}

// Watch returns an AppInfo: at once if the application is done, when it
// changes after entry Since if that is set, and otherwise after Hold.
type Watch struct {
	unchecked
	App   AppID // zero stands for the caller's latest
	Since uint64
	Hold  time.Duration
}

// ListApps returns a Page of AppInfo.
type ListApps struct {
	unchecked
	All   bool // finished ones too
	After uint64
}

// AppInfo describes an application.
type AppInfo struct {
	ID        AppID    `json:"id"`
	Name      string   `json:"name"`
	User      string   `json:"user"`
	Queue     string   `json:"queue"`
	Priority  int      `json:"priority"`
	Kind      AppKind  `json:"master,omitempty"`
	State     AppState `json:"state"`
	Attempt   int      `json:"attempt"`
	Tasks     Tasks    `json:"tasks"`
	ExitCode  int      `json:"exit_code"` // of the first task that failed for good
	Message   string   `json:"message"`
	Submitted WallTime `json:"submitted"`
	Started   WallTime `json:"started,omitempty"`
	Finished  WallTime `json:"finished,omitempty"`
	Changed   uint64   `json:"-"` // the entry that last changed it
}

// Tasks counts the work of an application.
type Tasks struct {
	Total     int `json:"total"`
	Waiting   int `json:"waiting"`
	Live      int `json:"live"`
	Succeeded int `json:"succeeded"`
	Failed    int `json:"failed"`
	Skipped   int `json:"skipped"` // because an earlier stage failed
}

// Done reports whether the application has ended and holds nothing.
func (a *AppInfo) Done() bool { return a.State.Final() && a.Tasks.Live == 0 }

// ListContainers returns a Page of ContainerInfo.
type ListContainers struct {
	unchecked
	App   AppID  // zero stands for every application
	All   bool   // ended ones too
	Node  string // if not empty, only those there
	After uint64
}

// ContainerInfo describes a container.
type ContainerInfo struct {
	ID          ContainerID     `json:"id"`
	App         AppID           `json:"app"`
	Stage       string          `json:"stage,omitempty"`
	Index       int             `json:"index"`
	Node        string          `json:"node"`
	State       Phase           `json:"state"`
	Resources   resources.Named `json:"resources"`
	ExitCode    *int            `json:"exit_code"`
	Cause       Cause           `json:"cause"`
	PreemptedBy AppID           `json:"preempted_by,omitempty"`
	GPUs        []int           `json:"gpus,omitempty"`
	Granted     WallTime        `json:"granted"`
	Ended       WallTime        `json:"ended,omitempty"`
}

// ListNodes returns a Page of NodeInfo.
type ListNodes struct {
	unchecked
	After uint64
}

// NodeInfo describes a node.
type NodeInfo struct {
	Name        string            `json:"name"`
	State       NodeState         `json:"state"`
	Silent      bool              `json:"silent"`
	Unhealthy   string            `json:"unhealthy,omitempty"` // why its latest health check failed
	Rack        string            `json:"rack"`
	Label       string            `json:"label"`
	Capacity    resources.Named   `json:"capacity"`
	Used        resources.Named   `json:"used"`
	Containers  int               `json:"containers"`
	Attributes  map[string]string `json:"attributes,omitempty"`
	Ignored     []string          `json:"ignored,omitempty"` // types that it offers and the cluster does not define
	GPUs        []DeviceInfo      `json:"gpus,omitempty"`
	Enforces    []string          `json:"enforces"`
	ReservedFor []AppID           `json:"reserved_for,omitempty"`
	Release     string            `json:"release"`
	Registered  WallTime          `json:"registered"`
}

// DeviceInfo describes one GPU.
type DeviceInfo struct {
	Used   Decimal `json:"used"`
	Faulty bool    `json:"faulty"`
}

// ListLabels returns a Page of LabelInfo.
type ListLabels struct {
	unchecked
	After uint64
}

// LabelInfo describes a label and the partition that it makes.
type LabelInfo struct {
	Name        string          `json:"name"`
	Exclusive   bool            `json:"exclusive"`
	ActiveNodes int             `json:"active_nodes"`
	Capacity    resources.Named `json:"capacity"`
	Used        resources.Named `json:"used"`
}

// GetConfig returns the Config in force.
type GetConfig struct{ unchecked }
