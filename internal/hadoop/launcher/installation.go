package launcher

import (
	"cmp"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
)

var hadoopHomes = []string{"HADOOP_COMMON_HOME", "HADOOP_HDFS_HOME", "HADOOP_MAPRED_HOME", "HADOOP_YARN_HOME"}

// Inherited is what a launcher needs of the agent's environment, beyond what any container gets.
var Inherited = slices.Concat(hadoopHomes, []string{"JAVA_HOME", "HADOOP_HOME", "HADOOP_CONF_DIR", "MALLOC_ARENA_MAX"})

// installation returns the inherited variables, with what Hadoop's own scripts would fill in.
func installation() map[string]string {
	// Without a bound, the C library's arenas inflate a JVM by many times.
	variables := map[string]string{"JAVA_HOME": javaOnPath(), "MALLOC_ARENA_MAX": "4"}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		variables["HADOOP_CONF_DIR"] = filepath.Join(home, "etc", "hadoop")
		for _, name := range hadoopHomes {
			variables[name] = home
		}
	}
	for _, name := range Inherited {
		variables[name] = cmp.Or(os.Getenv(name), variables[name])
	}
	maps.DeleteFunc(variables, func(_, value string) bool { return value == "" })
	return variables
}

// javaOnPath returns the home of the java command, if there is one.
func javaOnPath() string {
	java, err := exec.LookPath("java")
	if err == nil {
		java, err = filepath.EvalSymlinks(java)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(java))
}

var javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(\d+)`)

// addOpens returns the options that let Hadoop into Java's internals, which Java 17 closed.
func addOpens(javaHome string) string {
	release, _ := os.ReadFile(filepath.Join(javaHome, "release")) // only an old Java lacks it
	if match := javaVersion.FindSubmatch(release); match != nil {
		if major, _ := strconv.Atoi(string(match[1])); major >= 17 {
			return "--add-opens=java.base/java.lang=ALL-UNNAMED --add-exports=java.base/sun.net.dns=ALL-UNNAMED --add-exports=java.base/sun.net.util=ALL-UNNAMED"
		}
	}
	return ""
}
