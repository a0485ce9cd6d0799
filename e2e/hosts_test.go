//go:build system

package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// network is a set of machines. Each has its own network namespace, address and
// root directory, and boots systemd. They are joined to each other and to nothing else.
type network struct {
	t      *testing.T
	id     string // in the names of its namespaces and cgroups
	shared string // is /shared on every machine
	hosts  map[string]*host
}

type host struct {
	root       string
	nspawn     *exec.Cmd
	complaints strings.Builder
	init       string // the process id of its systemd
}

func shell(format string, args ...any) {
	script := fmt.Sprintf(format, args...)
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	if err != nil {
		panic(fmt.Sprintf("%s: %v\n%s", script, err, output))
	}
}

func newNetwork(t *testing.T, names ...string) *network {
	n := &network{t: t, id: fmt.Sprint("weft", os.Getpid()), shared: t.TempDir(), hosts: map[string]*host{}}
	check(os.Chmod(n.shared, 0o777))
	shell("ip netns add %[1]s; ip -n %[1]s link add switch up type bridge", n.id)
	t.Cleanup(func() { shell("ip netns delete %s", n.id) })
	addresses := "127.0.0.1 localhost\n"
	for i, name := range names {
		addresses += fmt.Sprintf("10.77.0.%d %s\n", i+1, name)
	}
	for i, name := range names {
		n.boot(name, fmt.Sprint("10.77.0.", i+1), addresses)
	}
	for _, name := range names {
		n.awaitBoot(name)
	}
	return n
}

func (n *network) boot(name, address, addresses string) {
	space, dir := n.id+"-"+name, n.t.TempDir()
	shell(`ip netns add %[2]s
		ip -n %[1]s link add %[3]s up master switch type veth peer name eth0 netns %[2]s
		ip -n %[2]s address add %[4]s/24 dev eth0; ip -n %[2]s link set eth0 up; ip -n %[2]s link set lo up`, n.id, space, "to-"+name, address)
	n.t.Cleanup(func() { shell("ip netns delete %s", space) })

	// It sees this machine's programs, and nothing else of it.
	h := &host{root: dir + "/root"}
	shell(`mkdir %s; cd %[1]s; mkdir -p ../changes ../work usr etc/pam.d root home/ann var/lib/dpkg/info var/lib/dpkg/updates
		for link in bin sbin lib lib64; do ln -s usr/$link $link; done
		cp /etc/os-release /etc/login.defs etc; cp -a /etc/alternatives etc; touch etc/machine-id; chown 1000:1000 home/ann
		dpkg-query -s passwd | grep -E '^(Package|Status|Version|Architecture|Maintainer|Description):' > var/lib/dpkg/status; touch var/lib/dpkg/info/passwd.list
		mount -t overlay overlay -o lowerdir=/usr,upperdir=../changes,workdir=../work usr`, h.root)
	n.t.Cleanup(func() { shell("umount %s/usr", h.root) })
	for path, text := range map[string]string{
		"hosts": addresses, "group": "root:x:0:\nann:x:1000:\n", "passwd": "root:x:0:0::/root:/bin/sh\nann:x:1000:1000::/home/ann:/bin/sh\n",
	} {
		check(os.WriteFile(filepath.Join(h.root, "etc", path), []byte(text), 0o644))
	}

	// Each systemd needs a cgroup to itself.
	enter := ""
	for _, cgroup := range ownCgroups() {
		own := filepath.Join(cgroup, space)
		check(os.Mkdir(own, 0o755))
		n.t.Cleanup(func() { removeCgroup(own) })
		enter += fmt.Sprintf("echo $$ > %s/cgroup.procs; ", own)
	}
	h.nspawn = exec.Command("sh", "-ec", enter+`exec "$@"`, "sh", "systemd-nspawn", "--boot", "--quiet", "--keep-unit", "--register=no", "--console=pipe",
		"--directory", h.root, "--machine", space, "--hostname", name, "--network-namespace-path", "/run/netns/"+space,
		"--bind", n.shared+":/shared", "--link-journal=no", "--resolv-conf=off", "--timezone=off")
	h.nspawn.Stderr = &h.complaints
	check(h.nspawn.Start())
	n.hosts[name] = h
	n.t.Cleanup(func() {
		var log string
		if n.t.Failed() && h.init != "" {
			log, _ = n.run(name, "root", "journalctl --no-pager --lines 30 --unit 'weft-*.service'") // or else why not
		}
		if n.powerOff(name); n.t.Failed() {
			n.t.Logf("%s:\n%s%s", name, log, &h.complaints)
		}
	})
}

// ownCgroups returns this process's cgroups in the hierarchies that systemd tracks processes by.
func ownCgroups() (dirs []string) {
	for line := range strings.Lines(string(must(os.ReadFile("/proc/self/cgroup")))) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		for _, mount := range map[string][]string{"": {"", "unified"}, "name=systemd": {"systemd"}}[fields[1]] {
			if _, err := os.Stat(filepath.Join("/sys/fs/cgroup", mount, "cgroup.procs")); err == nil {
				dirs = append(dirs, filepath.Join("/sys/fs/cgroup", mount, fields[2]))
			}
		}
	}
	return dirs
}

func removeCgroup(root string) {
	var dirs []string
	check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return err
	}))
	for _, dir := range slices.Backward(dirs) {
		check(syscall.Rmdir(dir))
	}
}

func (n *network) awaitBoot(name string) {
	h := n.hosts[name]
	n.eventually(name+" to boot", func() error {
		children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", h.nspawn.Process.Pid))
		h.init = strings.TrimSpace(string(children))
		if program, _ := os.ReadFile("/proc/" + h.init + "/comm"); err != nil || string(program) != "systemd\n" {
			h.init = ""
			return errors.New("systemd has not started")
		}
		_, err = n.run(name, "root", "systemctl is-active multi-user.target")
		return err
	})
}

// powerOff ends every process of a machine at once.
func (n *network) powerOff(name string) {
	if h := n.hosts[name]; h.nspawn.ProcessState == nil {
		if h.init != "" {
			shell("kill -KILL %s", h.init)
		} else {
			_ = h.nspawn.Process.Kill() // it may have failed to start
		}
		_, h.init = h.nspawn.Wait(), "" // it reports the kill
	}
}

// run runs a command line on a machine, as root or as ann.
func (n *network) run(name, user, line string, args ...string) (string, error) {
	id, home := "0", "/root"
	if user != "root" {
		id, home = "1000", "/home/ann"
	}
	command := exec.Command("timeout", append([]string{"120", "nsenter", "--target", n.hosts[name].init, "--all", "--root", "--wd", "--setuid", id, "--setgid", id, "sh", "-c", line, "sh"}, args...)...)
	command.Env = []string{"PATH=/usr/sbin:/usr/bin", "HOME=" + home}
	output, err := command.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s on %s: %w\n%s", line, name, err, output)
	}
	return string(output), err
}

func (n *network) eventually(what string, try func() error) {
	n.t.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Since(began) > 90*time.Second {
			n.t.Fatalf("gave up waiting for %s: %v", what, err)
		}
	}
}
