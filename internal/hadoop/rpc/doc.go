// Package rpc speaks Hadoop RPC, version 9, with protobuf calls and token authentication.
//
// A connection opens with a preamble and a SASL exchange (handshake.go), in which DIGEST-MD5
// proves that the client holds a token's password (digest.go). Calls and replies (calls.go) then
// travel as frames (frame.go), which may be encrypted (privacy.go), and off loopback must be.
//
// A token is checked once for each connection. A handler whose caller may have been revoked or
// replaced since then must check that itself.
package rpc
