package agent

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/supervisor"
	"github.com/weft/weft/transport"
)

// inherited is all that a container gets of the agent's environment.
var inherited = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ"}

// prepare turns launches into processes to start, and lists the containers
// that this node cannot prepare.
func (a *agent) prepare(launches []events.Launch) (ready []supervisor.Launch, failed []uint64) {
	for _, launch := range launches {
		env := a.environment(&launch)
		for _, task := range launch.Tasks {
			id := uint64(task.Container)
			own := append(slices.Clip(env), fmt.Sprint("WEFT_CONTAINER=", id), fmt.Sprint("WEFT_INDEX=", task.Index))
			if launch.MasterAttempt != 0 {
				if err := a.saveCredential(id, launch.Credential); err != nil {
					slog.Error("a master's credential was not saved", "container", id, "error", err)
					failed = append(failed, id)
					continue
				}
				own = append(own, "WEFT_CREDENTIAL="+a.dir.credentialPath(id), fmt.Sprint("WEFT_ATTEMPT=", launch.MasterAttempt))
			}
			ready = append(ready, supervisor.Launch{ID: id, Argv: launch.Argv, Env: own})
		}
	}
	return ready, failed
}

// environment lists later what must win.
func (a *agent) environment(launch *events.Launch) (env []string) {
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(launch.Env)) {
		env = append(env, name+"="+launch.Env[name])
	}
	env = append(env, fmt.Sprint("WEFT_APP=", launch.App), "WEFT_NODE="+a.conn.Self().Name)
	if launch.Count > 0 {
		env = append(env, fmt.Sprint("WEFT_COUNT=", launch.Count), "WEFT_STAGE="+launch.Stage)
	}
	return env
}

func (a *agent) saveCredential(container uint64, data []byte) error {
	credential, err := transport.ParseCredential(data)
	if err != nil {
		return err
	}
	credential.Controllers = a.config.Credential.Controllers
	return credential.Save(a.dir.credentialPath(container))
}
