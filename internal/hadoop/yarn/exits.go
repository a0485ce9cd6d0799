package yarn

import (
	"fmt"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/pb"
)

// NoExitStatus is that of a container that has not ended.
const NoExitStatus = -1000

// Frameworks assign blame by these.
var exitStatuses = map[events.Cause]int32{
	events.CauseReleased: -100, events.CauseExpired: -100, events.CauseNodeLost: -100, events.CauseInterrupted: -100, events.CauseDrained: -100,
	events.CausePreempted: -102, events.CauseOutOfMemory: -104, events.CauseStopped: -105,
	events.CauseKilled: -106, events.CauseTimedOut: -106, events.CauseAppEnded: -107,
}

// Ending returns the status of a container that has ended.
func (a Attempt) Ending(id events.ContainerID, cause events.Cause, exitCode int) *pb.ContainerStatus {
	status, special := exitStatuses[cause]
	why := fmt.Sprintf("The container ended with the cause %s.", cause)
	if !special {
		status, why = int32(exitCode), fmt.Sprintf("Exit code %d.", exitCode)
	}
	if status > 0 || cause == events.CauseOutOfMemory {
		why += fmt.Sprintf(" See: weft logs %d --container %d", a.App, id)
	}
	return &pb.ContainerStatus{Id: a.ContainerID(id), State: pb.ContainerState_C_COMPLETE.Enum(), ExitStatus: &status, Diagnostics: &why}
}
