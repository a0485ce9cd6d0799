package nodemanager

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/launcher"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
	"github.com/weft/weft/internal/supervisor"
)

const specFile = "hadoop.json"

// Prepare gives a guest's process the command that launches it, or else the reason why it cannot start.
func (m *Manager) Prepare(process *supervisor.Launch, launch *events.Launch) {
	attempt := yarn.Attempt{Cluster: launch.Guest.Created, App: launch.App, Number: launch.Guest.Attempt}
	id := events.ContainerID(process.ID)
	process.Argv = []string{attempt.ContainerName(id)} // a refusal names it
	data, found := launch.Guest.Master, true
	if launch.MasterAttempt == 0 {
		data, found = m.contexts.take(contextKey{attempt, id})
	}
	if process.Refusal != "" {
		return
	}
	if !found {
		process.Fault = "its agent no longer has the launch context, as after a restart"
		return
	}
	data, key, err := complete(data, attempt, launch)
	if err != nil {
		process.Refusal = err.Error()
		return
	}
	app, err := m.apps.add(attempt, launch.User, process.Account, key)
	if err != nil {
		process.Fault = err.Error()
		return
	}
	spec, _ := json.Marshal(launcher.Spec{ // it has only plain fields
		Version: launcher.SpecVersion, Context: data, User: launch.User, Container: attempt.ContainerName(id), Variables: m.variables(launch),
		AppDir: m.apps.path(app.dir()), CacheDir: m.apps.path(app.cacheDir()), CacheSize: m.config.CacheSize,
	})
	process.Files = map[string][]byte{specFile: spec}
	process.Argv = append(slices.Clip(m.config.Launcher), supervisor.FilePath(m.config.Containers, process.ID, specFile))
	for _, name := range launcher.Inherited {
		if value, set := os.LookupEnv(name); set {
			process.Env = append(process.Env, name+"="+value)
		}
	}
}

// complete returns a context whose tokens are the container's whole credentials file, and its shuffle key.
func complete(data []byte, attempt yarn.Attempt, launch *events.Launch) (completed, key []byte, err error) {
	var context pb.LaunchContext
	if err := proto.Unmarshal(data, &context); err != nil {
		return nil, nil, fmt.Errorf("its launch context cannot be read: %w", err)
	}
	if key, err = shuffleKey(&context); err != nil {
		return nil, nil, err
	}
	held := new(credentials.Credentials)
	if len(context.GetTokens()) > 0 {
		if held, err = credentials.Parse(context.GetTokens()); err != nil {
			return nil, nil, fmt.Errorf("its tokens cannot be read: %w", err)
		}
	}
	// A master that runs in its submitter's process passes on all that they hold.
	held.Remove(yarn.UserTokenKind)
	if launch.MasterAttempt != 0 {
		// One that a submitter had from a master of its own might be chosen instead.
		held.Remove(yarn.MasterTokenKind)
		held.Tokens = append(held.Tokens, credentials.NamedToken{Token: yarn.MasterToken(attempt, launch.Guest.Password)})
	}
	context.Tokens = held.Bytes()
	completed, err = proto.Marshal(&context)
	return completed, key, err
}

func (m *Manager) variables(launch *events.Launch) map[string]string {
	variables := map[string]string{
		"NM_HOST": m.config.Host, "NM_PORT": fmt.Sprint(m.Port()), "NM_HTTP_PORT": fmt.Sprint(portOf(m.shuffle)),
		"NM_AUX_SERVICE_" + shuffleService: base64.StdEncoding.EncodeToString(m.shuffleMetadata()),
	}
	if launch.MasterAttempt != 0 {
		variables["APP_SUBMIT_TIME_ENV"] = fmt.Sprint(int64(launch.Guest.Submitted))
	}
	return variables
}
