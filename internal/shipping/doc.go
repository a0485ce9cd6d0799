// Package shipping takes a job's files from its submitter's disk to its
// containers' working directories. Moving the bytes between is the caller's part.
//
// Pack makes a Parcel of a file, a directory or an archive. On a node, a Cache
// fetches and unpacks each parcel once, and links its files into as many
// directories as want them. Both ends hold an archive to the rules in tree.go.
//
// An error that is an *events.Refusal is the job's fault, and would be the same
// on any machine. Any other is this machine's.
package shipping
