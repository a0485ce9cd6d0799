package jobspec

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/weft/weft/internal/program"
)

// MaxSecretBytes bounds one secret.
const MaxSecretBytes = 64 << 10

// Cargo names what a job takes along from its submitter's machine.
type Cargo struct {
	Files   []string `yaml:"files"`   // PATH or NAME=PATH
	Secrets []string `yaml:"secrets"` // NAME or NAME=@PATH
}

// Source is something to ship. Without a name it keeps its own.
type Source struct{ Name, Path string }

// Sources returns the files, with relative paths taken from dir.
func (c *Cargo) Sources(dir string) (sources []Source, err error) {
	for _, text := range c.Files {
		name, path, named := strings.Cut(text, "=")
		if !named || strings.Contains(name, "/") { // so ./day=1 is a path
			name, path = "", text
		}
		if path == "" {
			return nil, fmt.Errorf("a file to ship is PATH or NAME=PATH, and %q has no path", text)
		}
		sources = append(sources, Source{name, seenFrom(dir, path)})
	}
	return sources, nil
}

// AddSecrets reads the secrets, with relative paths taken from dir. No error quotes a value.
func (c *Cargo) AddSecrets(into *map[string]string, dir string) error {
	for _, text := range c.Secrets {
		name, _, _ := strings.Cut(text, "=")
		value, err := readSecret(text, dir)
		if err != nil {
			return fmt.Errorf("secret %.64s: %w", name, err)
		}
		if err := program.AddPair(into, name, value); err != nil {
			return fmt.Errorf("secret %w", err)
		}
	}
	return nil
}

func readSecret(text, dir string) (value string, err error) {
	name, source, hasSource := strings.Cut(text, "=")
	path, isPath := strings.CutPrefix(source, "@")
	value, set := os.LookupEnv(name)
	switch {
	case isPath && path != "":
		value, err = readValue(seenFrom(dir, path))
	case hasSource:
		err = errors.New("others could see a value that is written out; give NAME to take it from your environment, or NAME=@PATH from a file")
	case !set:
		err = errors.New("it is not set here; export it, or give NAME=@PATH")
	}
	if err == nil && len(value) > MaxSecretBytes {
		err = fmt.Errorf("it is above the limit of %d KiB", MaxSecretBytes>>10)
	}
	return value, err
}

func readValue(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(MaxSecretBytes+len("\r\n")+1)))
	value, ended := strings.CutSuffix(string(data), "\n")
	if ended {
		value = strings.TrimSuffix(value, "\r")
	}
	return value, errors.Join(err, file.Close())
}

func seenFrom(dir, path string) string {
	if dir == "." || filepath.IsAbs(path) {
		return path
	}
	return dir + string(filepath.Separator) + path // cleaning it would misread ".." after a link
}
