package events

import (
	"cmp"
	"regexp"
	"strings"
)

// File is something that a job ships. Each of the job's containers finds it in
// its working directory.
type File struct {
	Name       string // in the working directory
	Hash       string // SHA-256 in hex, under which its submitter has uploaded it
	Size       int64
	Executable bool
	Archive    Archive // if set, Name is a directory with the archive's contents
}

// Archive is a format that nodes unpack.
type Archive string

// The formats.
const (
	Tar   Archive = "tar"
	TarGz Archive = "tar.gz"
	Zip   Archive = "zip"
)

var hashText = regexp.MustCompile(`^[0-9a-f]{64}$`)

// CheckHash refuses what is not a SHA-256 digest in hex.
func CheckHash(hash string) error {
	if !hashText.MatchString(hash) {
		return Refuse(Invalid, "%.80q is not a SHA-256 digest in hex", hash)
	}
	return nil
}

// Check refuses a file that no node could place.
func (f *File) Check() error {
	switch {
	case f.Name == "" || f.Name == "." || f.Name == ".." || strings.Contains(f.Name, "/"):
		return Refuse(Invalid, "a shipped file needs a plain name, and %.64q is not one", f.Name)
	case f.Size < 0 || f.Size > MaxFileBytes:
		return Refuse(TooLarge, "file %.64q is %d bytes; the limit is %d GiB", f.Name, f.Size, MaxFileBytes>>30)
	case f.Archive != "" && f.Archive != Tar && f.Archive != TarGz && f.Archive != Zip:
		return Refuse(Invalid, "%.64q is not a format of archive", f.Archive)
	}
	return cmp.Or(checkText("a file's name", f.Name, MaxName), CheckHash(f.Hash))
}

func checkFiles(files []File) error {
	if err := checkLength("files", len(files), MaxFiles); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, file := range files {
		if err := file.Check(); err != nil {
			return err
		}
		if seen[file.Name] {
			return Refuse(Invalid, "two files would both be named %q", file.Name)
		}
		seen[file.Name] = true
	}
	return nil
}

// checkVariables never quotes a value, which may be a secret.
func checkVariables(variables map[string]string) error {
	for _, name := range sortedKeys(variables) {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(variables[name], 0) {
			return Refuse(Invalid, "environment variable %.64q needs a name without = and no NUL bytes", name)
		}
	}
	return nil
}
