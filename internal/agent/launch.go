package agent

import (
	"context"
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

// start has the supervisor start containers: at once, or when their files are in place.
func (a *agent) start(ctx context.Context, launches []events.Launch) error {
	var ready []supervisor.Launch
	for _, launch := range launches {
		for _, process := range a.prepare(&launch) {
			if len(launch.Files) == 0 || process.Refusal != "" || process.Fault != "" {
				ready = append(ready, process)
			} else {
				a.staging.begin(ctx, process, launch.User, launch.Files)
			}
		}
	}
	return a.supervisor.Start(ready)
}

func (a *agent) startStaged(process supervisor.Launch) {
	// If the supervisor has gone, its updates end and the container is staged afresh.
	if err := a.supervisor.Start([]supervisor.Launch{process}); err != nil {
		slog.Warn("instructing the supervisor", "error", err)
	}
}

// prepare turns a launch into processes to start.
func (a *agent) prepare(launch *events.Launch) (processes []supervisor.Launch) {
	common := supervisor.Launch{Argv: launch.Argv, MaxOutput: a.config.MaxOutput, Refusal: launch.Refusal}
	if a.config.AsSubmitter {
		var err error
		if common.Account, common.Env, err = accountOf(launch.User); err != nil {
			common.Refusal = err.Error()
		}
	}
	if len(a.enforced) > 0 {
		common.Limits = supervisor.Limits{Memory: launch.Size[resources.Memory], MilliCPU: launch.Size[resources.CPU], Processes: maxProcesses}
	}
	env := a.environment(launch, common.Env)
	for _, task := range launch.Tasks {
		process := common
		process.ID, process.Env = uint64(task.Container), slices.Concat(env, a.taskEnvironment(launch, task))
		if launch.Guest != nil {
			a.hadoop.Prepare(&process, launch)
		} else if err := a.addCredential(&process, launch); err != nil {
			process.Fault = "the master has no credential: " + err.Error()
		}
		processes = append(processes, process)
	}
	return processes
}

// environment lists later what must win.
func (a *agent) environment(launch *events.Launch, account []string) (env []string) {
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	env = append(env, account...)
	for _, variables := range []map[string]string{launch.Env, launch.Secrets} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			env = append(env, name+"="+variables[name])
		}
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
