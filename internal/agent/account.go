package agent

import (
	"errors"
	"fmt"
	"os/user"
	"strconv"

	"github.com/weft/weft/internal/supervisor"
)

// accountOf returns the Unix account that a submitter's containers run as, and
// its part of their environment.
func accountOf(name string) (*supervisor.Account, []string, error) {
	found, err := user.Lookup(name)
	if _, unknown := errors.AsType[user.UnknownUserError](err); unknown {
		return nil, nil, fmt.Errorf("this node has no account %q to run it as", name)
	}
	var groups []string
	if err == nil {
		groups, err = found.GroupIds()
	}
	var ids []uint32
	if err == nil {
		ids, err = parseIDs(append([]string{found.Uid, found.Gid}, groups...))
	}
	if err != nil {
		return nil, nil, fmt.Errorf("looking up the account %q: %w", name, err)
	}
	if ids[0] == 0 {
		return nil, nil, fmt.Errorf("the account %q is root, which containers never run as; submit as another user", name)
	}
	return &supervisor.Account{UID: ids[0], GID: ids[1], Groups: ids[2:]}, []string{"HOME=" + found.HomeDir, "USER=" + name, "LOGNAME=" + name}, nil
}

func parseIDs(texts []string) (ids []uint32, err error) {
	for _, text := range texts {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return ids, nil
}
