//go:build !linux

package supervisor

import "errors"

var errNotLinux = errors.New("containers run only on Linux")

// Serve fails: a supervisor needs Linux.
func Serve(string) error { return errNotLinux }

// Connect fails: a supervisor needs Linux.
func Connect(string, []string) (*Client, []Status, error) { return nil, nil, errNotLinux }

// Shutdown has nothing to end: a supervisor needs Linux.
func Shutdown(string) error { return nil }

// RemoveTree fails: taking an owner's rights needs Linux.
func RemoveTree(string) error { return errNotLinux }

// Enforceable returns nothing: limits need Linux.
func Enforceable() []string { return nil }
