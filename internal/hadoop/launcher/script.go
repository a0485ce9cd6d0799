package launcher

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	placeholder  = regexp.MustCompile(`\{\{(\w+)\}\}`)
	mention      = regexp.MustCompile(`\$\{?[#!]?(\w+)`)
)

// writeScript puts values and the command in double quotes as they are, and has
// a second shell run the command. Clients escape their text for exactly this.
func (c *container) writeScript() error {
	command := strings.Join(c.launch.GetCommand(), " ")
	if strings.TrimSpace(command) == "" {
		return errors.New("the launch context has no command")
	}
	defaults, fixed := installation(), c.fixedVariables()
	markers := strings.NewReplacer("<CPS>", ":", "<LOG_DIR>", c.logDir(), "<ADD_OPENS>", addOpens(defaults["JAVA_HOME"]))
	expand := func(text string) string { return markers.Replace(placeholder.ReplaceAllString(text, "$$$1")) }
	own := map[string]string{}
	for _, pair := range c.launch.GetEnvironment() {
		name := pair.GetKey()
		if !variableName.MatchString(name) {
			return fmt.Errorf("%.80q cannot be the name of a variable; use letters, digits and underscores", name)
		}
		if _, taken := fixed[name]; !taken && !setByAgent(name) {
			own[name] = expand(pair.GetValue())
		}
	}
	lines := []string{"set -e", "export JVM_PID=$$"}
	for _, variables := range []map[string]string{defaults, fixed} {
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			lines = append(lines, "export "+name+"='"+strings.ReplaceAll(variables[name], "'", `'\''`)+"'")
		}
	}
	for _, name := range inOrderOfUse(own) {
		lines = append(lines, "export "+name+`="`+own[name]+`"`)
	}
	lines = append(lines, `exec "$BASH" -c "`+expand(command)+`"`, "")
	return os.WriteFile(c.script(), []byte(strings.Join(lines, "\n")), privateFile)
}

func (c *container) fixedVariables() map[string]string {
	fixed := map[string]string{
		"CONTAINER_ID": c.Container, "USER": c.User, "LOGNAME": c.User, "PWD": c.workDir(),
		"LOCAL_DIRS": c.AppDir, "LOCAL_USER_DIRS": c.CacheDir, "LOG_DIRS": c.logDir(), "HADOOP_TOKEN_FILE_LOCATION": c.tokens(),
	}
	maps.Copy(fixed, c.Variables)
	return fixed
}

// setByAgent picks out the variables that say what a container is and which GPUs it has.
func setByAgent(name string) bool {
	_, set := os.LookupEnv(name)
	return set && (strings.HasPrefix(name, "WEFT_") || strings.HasPrefix(name, "CUDA_"))
}

// inOrderOfUse lists each variable after those that its value mentions, as far as cycles allow.
func inOrderOfUse(variables map[string]string) (names []string) {
	seen := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		value, found := variables[name]
		if !found || seen[name] {
			return
		}
		seen[name] = true
		for _, match := range mention.FindAllStringSubmatch(value, -1) {
			visit(match[1])
		}
		names = append(names, name)
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		visit(name)
	}
	return names
}
