package launcher

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

var redirection = regexp.MustCompile(`(2?)>>?\s*"?<LOG_DIR>/(\w[\w.-]*)`)

// linkLogs makes the usual log files, and any other that the command redirects
// a stream to, lead to the container's own streams.
func (c *container) linkLogs() error {
	streams := map[string]string{"": "/dev/stdout", "2": "/dev/stderr"}
	links := map[string]string{"stdout": streams[""], "stderr": streams["2"], "syslog": streams["2"], "syslog.shuffle": streams["2"]}
	for _, match := range redirection.FindAllStringSubmatch(strings.Join(c.launch.GetCommand(), " "), -1) {
		if descriptor, name := match[1], match[2]; links[name] == "" {
			links[name] = streams[descriptor]
		}
	}
	if err := os.Mkdir(c.logDir(), privateDir); err != nil {
		return err
	}
	for name, stream := range links {
		if err := os.Symlink(stream, filepath.Join(c.logDir(), name)); err != nil {
			return err
		}
	}
	return nil
}
