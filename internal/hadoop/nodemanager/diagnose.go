package nodemanager

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/weft/weft/internal/supervisor"
)

const (
	tailBytes    = 16 << 10
	maxLineRunes = 600
)

// complaint matches a line that tells of trouble, and is no frame of a stack trace.
var complaint = regexp.MustCompile(`^(\S.*)?(Exception|Error|ERROR|FATAL)\b`)

// Diagnose gives each Hadoop container that has failed a Detail from its standard error.
func (m *Manager) Diagnose(statuses []supervisor.Status) {
	for i, status := range statuses {
		if status.Outcome != supervisor.Exited || status.ExitCode == 0 || status.Detail != "" {
			continue
		}
		// Unlike this process's memory, the file tells of containers from before a restart.
		if _, err := os.Lstat(supervisor.FilePath(m.config.Containers, status.ID, specFile)); err == nil {
			_, stderr := supervisor.OutputPaths(m.config.Containers, status.ID)
			statuses[i].Detail = tellingLine(string(supervisor.ReadTail(stderr, tailBytes)))
		}
	}
}

// tellingLine returns the last complaint, which in a Java trace is the root cause, or else the last line.
func tellingLine(output string) (telling string) {
	for _, line := range slices.Backward(strings.Split(output, "\n")) {
		if complaint.MatchString(line) {
			telling = line
			break
		}
		telling = cmp.Or(telling, strings.TrimSpace(line))
	}
	runes := []rune(telling)
	return string(runes[:min(len(runes), maxLineRunes)])
}
