package agent

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/resources"
	"github.com/weft/weft/transport"
)

const (
	maxProcesses   = 8192 // and threads, of one container
	credentialFile = "credential.json"
)

// inherited is all that a container gets of the agent's environment.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ"}

// prepare turns launches into processes to start, and lists the containers
// that this node cannot prepare.
func (a *agent) prepare(launches []events.Launch) (ready []supervisor.Launch, failed []uint64) {
	for _, launch := range launches {
		var common supervisor.Launch
		if a.config.AsSubmitter {
			var err error
			if common.Account, common.Env, err = accountOf(launch.User); err != nil {
				common.Refusal = err.Error()
			}
		}
		env := a.environment(&launch, common.Env)
		for _, task := range launch.Tasks {
			process := common
			process.ID, process.Argv, process.Env = uint64(task.Container), launch.Argv, slices.Concat(env, a.taskEnvironment(&launch, task))
			if len(a.enforced) > 0 {
				process.Limits = supervisor.Limits{Memory: launch.Size[resources.Memory], MilliCPU: launch.Size[resources.CPU], Processes: maxProcesses}
			}
			if err := a.addCredential(&process, &launch); err != nil {
				slog.Error("a master has no credential", "container", process.ID, "error", err)
				failed = append(failed, process.ID)
				continue
			}
			ready = append(ready, process)
		}
	}
	return ready, failed
}

// environment lists later what must win.
func (a *agent) environment(launch *events.Launch, account []string) (env []string) {
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	env = append(env, account...)
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		env = append(env, name+"="+launch.Env[name])
	}
	env = append(env, fmt.Sprint("WEFT_APP=", launch.App), "WEFT_NODE="+a.conn.Self().Name)
	if launch.Count > 0 {
		env = append(env, fmt.Sprint("WEFT_COUNT=", launch.Count), "WEFT_STAGE="+launch.Stage)
	}
	return env
}

func (a *agent) taskEnvironment(launch *events.Launch, task events.Task) (env []string) {
	set := func(value any, names ...string) {
		for _, name := range names {
			env = append(env, fmt.Sprintf("%s=%v", name, value))
		}
	}
	set(task.Container, "WEFT_CONTAINER")
	set(task.Index, "WEFT_INDEX")
	// On a node with GPUs, a container that holds none sees none.
	if a.hasGPUs {
		set(strings.ReplaceAll(strings.Trim(fmt.Sprint(events.DeviceList(task.Devices)), "[]"), " ", ","), "CUDA_VISIBLE_DEVICES")
		set("PCI_BUS_ID", "CUDA_DEVICE_ORDER") // the order of nvidia-smi
	}
	// torch.distributed reads the plain names, and torchrun those that start with PET_.
	if meet := launch.Rendezvous; meet.Port != 0 {
		set(task.Index, "RANK", "PET_NODE_RANK")
		set(launch.Count, "WORLD_SIZE", "PET_NNODES")
		set(0, "LOCAL_RANK")
		set(meet.Host, "MASTER_ADDR", "PET_MASTER_ADDR")
		set(meet.Port, "MASTER_PORT", "PET_MASTER_PORT")
	}
	return env
}

func (a *agent) addCredential(process *supervisor.Launch, launch *events.Launch) error {
	if launch.MasterAttempt == 0 {
		return nil
	}
	credential, err := transport.ParseCredential(launch.Credential)
	if err != nil {
		return err
	}
	credential.Route = a.conn.Credential().Route
	process.Files = map[string][]byte{credentialFile: credential.Bytes()}
	process.Env = append(process.Env,
		"WEFT_CREDENTIAL="+supervisor.FilePath(a.dir.containers, process.ID, credentialFile), fmt.Sprint("WEFT_ATTEMPT=", launch.MasterAttempt))
	return nil
}
