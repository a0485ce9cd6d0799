//go:build hadoop

package hadoop

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/weft/weft/internal/hadoop/credentials"
)

// expectTokenNowhere searches directories for the submitter's secrets.
func (c *cluster) expectTokenNowhere(dirs ...string) {
	c.t.Helper()
	password := must(credentials.Parse(must(os.ReadFile(c.conf + "/private/token")))).Tokens[0].Token.GetPassword()
	forms := [][]byte{password, []byte(c.bearer()), hex.AppendEncode(nil, password)}
	// Inside a longer text, base64 depends on where the password starts.
	for skip := range 3 {
		whole := password[skip:][:(len(password)-skip)/3*3]
		forms = append(forms, base64.StdEncoding.AppendEncode(nil, whole), base64.URLEncoding.AppendEncode(nil, whole))
	}
	if found := filesWithAny(c.conf, forms); len(found) != 2 {
		c.t.Fatalf("the search should find the client's token and bearer, and finds %q", found)
	}
	for _, dir := range dirs {
		for _, path := range filesWithAny(dir, forms) {
			c.t.Errorf("%s has the submitter's token", path)
		}
	}
}

func filesWithAny(dir string, forms [][]byte) (found []string) {
	check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(content, form) }) {
			found = append(found, path)
		}
		if errors.Is(err, fs.ErrNotExist) { // a running job deletes files
			return nil
		}
		return err
	}))
	return found
}
