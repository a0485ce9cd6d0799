package conf

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

const (
	maxSubstitutions = 100
	maxValue         = 1 << 20
)

var (
	innermostVariable   = regexp.MustCompile(`\$\{([^${}\s]+)\}`)
	environmentVariable = regexp.MustCompile(`^env\.(.+?)(?:(:?-)(.*))?$`)
)

// Expand replaces ${property}, ${env.NAME}, ${env.NAME-default} and
// ${env.NAME:-default}, innermost first. One that has no value is an error.
func (c *Config) Expand(text string) (string, error) {
	for count := 0; ; count++ {
		at := innermostVariable.FindStringIndex(text)
		if at == nil {
			return text, nil
		}
		variable := text[at[0]:at[1]]
		value, found := c.lookUp(strings.Trim(variable, "${}"))
		switch {
		case !found:
			return "", fmt.Errorf("%.64s is not set", variable)
		case count == maxSubstitutions:
			return "", fmt.Errorf("%.64s is still there after %d substitutions; does it refer to itself?", variable, count)
		case len(text)+len(value) > maxValue:
			return "", fmt.Errorf("%.64s makes the value larger than %d MiB", variable, maxValue>>20)
		}
		text = text[:at[0]] + value + text[at[1]:]
	}
}

func (c *Config) lookUp(name string) (string, bool) {
	if parts := environmentVariable.FindStringSubmatch(name); parts != nil {
		value, set := os.LookupEnv(parts[1])
		if operator := parts[2]; operator == "-" && !set || operator == ":-" && value == "" {
			return parts[3], true
		} else if set {
			return value, true
		}
	}
	if p := c.InForce(name); p != nil && p.Value != "" {
		return p.Value, true
	}
	return "", false
}
