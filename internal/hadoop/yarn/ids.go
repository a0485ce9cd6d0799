// Package yarn translates between Weft's terms and YARN's, for the controllers'
// adapter and the nodes' alike.
package yarn

import (
	"fmt"
	"math"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
)

// The protocols.
const (
	ClientProtocol = "org.apache.hadoop.yarn.api.ApplicationClientProtocolPB"
	MasterProtocol = "org.apache.hadoop.yarn.api.ApplicationMasterProtocolPB"
	NodeProtocol   = "org.apache.hadoop.yarn.api.ContainerManagementProtocolPB"
)

// The largest ids that YARN's can hold.
const (
	MaxApp       = math.MaxInt32
	MaxContainer = 1<<40 - 1
)

// Attempt is one attempt of an application. YARN's ids have Weft's numbers in them.
type Attempt struct {
	Cluster events.WallTime // when it was founded
	App     events.AppID
	Number  int
}

// AttemptOf reads an id.
func AttemptOf(id *pb.AttemptId) Attempt {
	attempt := AppOf(id.GetApplication())
	attempt.Number = int(id.GetAttempt())
	return attempt
}

// AppOf reads an id that has no attempt in it.
func AppOf(id *pb.ApplicationId) Attempt {
	return Attempt{Cluster: events.WallTime(id.GetClusterTimestamp()), App: events.AppID(max(id.GetId(), 0))}
}

// ContainerOf reads an id.
func ContainerOf(id *pb.ContainerId) events.ContainerID {
	return events.ContainerID(max(id.GetId(), 0))
}

// Master returns who speaks for the attempt.
func (a Attempt) Master() events.Identity { return events.MasterIdentity(a.App, a.Number) }

// AppID returns the application's id.
func (a Attempt) AppID() *pb.ApplicationId {
	return &pb.ApplicationId{Id: new(int32(a.App)), ClusterTimestamp: new(int64(a.Cluster))}
}

// ID returns the attempt's id.
func (a Attempt) ID() *pb.AttemptId {
	return &pb.AttemptId{Application: a.AppID(), Attempt: new(int32(a.Number))}
}

// ContainerID returns the id of one of the attempt's containers.
func (a Attempt) ContainerID(id events.ContainerID) *pb.ContainerId {
	return &pb.ContainerId{Attempt: a.ID(), Id: new(int64(id))}
}

// AppName returns the application's id as text.
func (a Attempt) AppName() string { return fmt.Sprintf("application_%d_%04d", a.Cluster, a.App) }

// JobName returns the id of the application's MapReduce job.
func (a Attempt) JobName() string { return fmt.Sprintf("job_%d_%04d", a.Cluster, a.App) }

// Name returns the attempt's id as text.
func (a Attempt) Name() string {
	return fmt.Sprintf("appattempt_%d_%04d_%06d", a.Cluster, a.App, a.Number)
}

// ContainerName returns the id of one of the attempt's containers as text.
func (a Attempt) ContainerName(id events.ContainerID) string {
	return fmt.Sprintf("container_%d_%04d_%02d_%06d", a.Cluster, a.App, a.Number, id)
}

// ParseApp reads what AppName wrote.
func ParseApp(text string) (a Attempt, err error) {
	if _, err := fmt.Sscanf(text+"\n", "application_%d_%d\n", &a.Cluster, &a.App); err != nil || a.App == 0 || a.App > MaxApp {
		return a, events.Refuse(events.Invalid, "%.80q is not an application id", text)
	}
	return a, nil
}
