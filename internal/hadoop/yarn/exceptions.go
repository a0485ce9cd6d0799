package yarn

import "github.com/weft/weft/internal/hadoop/rpc"

const exceptions = "org.apache.hadoop.yarn.exceptions."

// YARN's own exceptions.
const (
	Exception            rpc.Class = exceptions + "YarnException"
	AppNotFound          rpc.Class = exceptions + "ApplicationNotFoundException"
	AttemptNotFound      rpc.Class = exceptions + "ApplicationAttemptNotFoundException"
	ContainerNotFound    rpc.Class = exceptions + "ContainerNotFoundException"
	NotRegistered        rpc.Class = exceptions + "ApplicationMasterNotRegisteredException"
	InvalidMasterRequest rpc.Class = exceptions + "InvalidApplicationMasterRequestException"
	InvalidAsk           rpc.Class = exceptions + "InvalidResourceRequestException"
	InvalidLabel         rpc.Class = exceptions + "InvalidLabelResourceRequestException"
	InvalidBlacklist     rpc.Class = exceptions + "InvalidResourceBlacklistRequestException"
	InvalidRelease       rpc.Class = exceptions + "InvalidContainerReleaseException"
	InvalidContainer     rpc.Class = exceptions + "InvalidContainerException"
	NodeNotReady         rpc.Class = exceptions + "NMNotYetReadyException"
)
