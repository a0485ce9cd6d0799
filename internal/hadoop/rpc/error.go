package rpc

import "fmt"

// Class is the name of a Java exception. Clients act on it, so it must be exact.
type Class string

// The classes that Hadoop's RPC layer knows.
const (
	Standby       Class = "org.apache.hadoop.ipc.StandbyException" // try the next address
	Retriable     Class = "org.apache.hadoop.ipc.RetriableException"
	NoSuchMethod  Class = "org.apache.hadoop.ipc.RpcNoSuchMethodException"
	AccessControl Class = "org.apache.hadoop.security.AccessControlException"
	InvalidToken  Class = "org.apache.hadoop.security.token.SecretManager$InvalidToken"
	IO            Class = "java.io.IOException" // for any error that is not an *Error
)

// Error is an exception for a client.
type Error struct {
	Class   Class
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an exception of the class.
func (c Class) Errorf(format string, args ...any) *Error {
	return &Error{c, fmt.Sprintf(format, args...)}
}
