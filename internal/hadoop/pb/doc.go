// Package pb holds the messages of Hadoop's protocols. "make generate" writes
// its Go code from the .proto files.
package pb
