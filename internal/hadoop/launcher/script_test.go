package launcher

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weft/weft/internal/hadoop/pb"
)

func TestBothLayersOfShell(t *testing.T) {
	// Spark writes an argument in single quotes, with a backslash before each $ and ".
	words := []string{"printf", `'%s\n'`, `'a  b'`, `'\$HOME \"q\"'`, `'{{USER}}'`, `'{\"a\":{}}'`, "x<CPS>y"}
	newNode(t).expect(&pb.LaunchContext{Command: words}, "a  b\n$HOME \"q\"\nann\n{\"a\":{}}\nx:y\n")
}

func TestVariablesFollowThoseThatTheyMention(t *testing.T) {
	launch := withEnv(shell("printenv A C X"), "A={{B}}<CPS>${Z}", "B=$Z/b", "Z=z", "C=$C:c", "X=x$Y", "Y=y$X")
	newNode(t).expect(launch, "z/b:z\n:c\nxy\n")
}

func TestTheNodesVariablesWin(t *testing.T) {
	n := newNode(t)
	n.spec.Variables = map[string]string{"NM_HOST": "it's $n1"}
	n.env = append(n.env, "CUDA_VISIBLE_DEVICES=1", "HADOOP_HOME=/h", "HADOOP_YARN_HOME=/y", "JAVA_HOME=/j")
	launch := shell("printenv NM_HOST USER WEFT_CONTAINER CUDA_VISIBLE_DEVICES JAVA_HOME HADOOP_MAPRED_HOME HADOOP_YARN_HOME HADOOP_CONF_DIR")
	withEnv(launch, "NM_HOST=x", "USER=x", "WEFT_CONTAINER=x", "CUDA_VISIBLE_DEVICES=0", "JAVA_HOME=$JAVA_HOME/own")
	n.expect(launch, "it's $n1\nann\ntest\n1\n/j/own\n/h\n/y\n/h/etc/hadoop\n")
}

func TestLayout(t *testing.T) {
	launch := shell(`test $PWD = $LOCAL_DIRS/$CONTAINER_ID -a -d $PWD/tmp -a $JVM_PID = \$\$ && cat $HADOOP_TOKEN_FILE_LOCATION`)
	launch.Tokens = []byte("tokens")
	newNode(t).expect(launch, "tokens")
}

func TestLogFilesAreTheStreams(t *testing.T) {
	got := newNode(t).run(shell(`(echo a; echo b >&2; echo c >> $LOG_DIRS/syslog) 1><LOG_DIR>/stdout 2><LOG_DIR>/stderr;
		(echo d; echo e >&2) 1> <LOG_DIR>/App.out 2> <LOG_DIR>/App.err; exit 3`))
	if want := (outcome{"a\nd\n", "b\nc\ne\n", 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestJavaIsFoundOnThePath(t *testing.T) {
	for version, want := range map[string]string{"1.8.0": "1\n", "11.0.2": "1\n", "17.0.9": "4\n", "21": "4\n"} {
		n := newNode(t)
		home, bin := filepath.Dir(n.write("release", []byte(`JAVA_VERSION="`+version+`"`))), t.TempDir()
		check(os.Mkdir(home+"/bin", 0o700))
		check(os.WriteFile(home+"/bin/java", []byte("#!/bin/sh\necho $#"), 0o700))
		check(os.Symlink(home+"/bin/java", bin+"/java"))
		n.env = append(n.env, "PATH="+bin+":"+os.Getenv("PATH"))
		n.expect(shell("{{JAVA_HOME}}/bin/java <ADD_OPENS> Main"), want)
	}
}

func TestBadContexts(t *testing.T) {
	n := newNode(t)
	n.expectFailure(&pb.LaunchContext{}, "no command")
	n.expectFailure(withEnv(shell("true"), "a.b=c"), `"a.b" cannot be the name of a variable`)
	n.spec.Version++
	n.expectFailure(shell("true"), "restart the agent")
}
