package events

import "cmp"

// FileKey names a file on the controllers. Each user has their own, so that
// knowing a hash gives nobody another's file.
type FileKey struct{ User, Hash string }

// Check refuses a key that is unsafe in a path.
func (k FileKey) Check() error { return cmp.Or(checkIdentityName("user", k.User), CheckHash(k.Hash)) }
