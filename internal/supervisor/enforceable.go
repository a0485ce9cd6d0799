//go:build linux

package supervisor

// Enforceable says which of "cpu", "memory" and "pids" this process could
// enforce for containers here.
func Enforceable() []string { return nil }
