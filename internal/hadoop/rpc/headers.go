package rpc

import (
	"errors"

	"github.com/weft/weft/internal/hadoop/pb"
)

const (
	version = 9

	// A connection opens with a magic word, the version and a service class, then a byte that may ask for SASL.
	preamble = "hrpc\x09\x00"
	withSASL = 0xDF

	protobufKind = 2
)

// Negative call ids mark the frames that are not calls.
const (
	contextID = -3
	pingID    = -4
	saslID    = -33
)

// The error codes that go with an exception.
const (
	codeApplication  = 1
	codeNoSuchMethod = 2
	codeBadHeader    = 12
	codeUnauthorized = 15
)

func callHeader(id int32, clientID []byte) *pb.CallHeader {
	return &pb.CallHeader{Kind: new(int32(protobufKind)), CallId: &id, ClientId: clientID}
}

func methodHeader(protocol, method string) *pb.MethodHeader {
	return &pb.MethodHeader{Method: &method, Protocol: &protocol, Version: new(uint64(1))}
}

func replyHeader(call *pb.CallHeader) *pb.ReplyHeader {
	return &pb.ReplyHeader{
		CallId:        new(uint32(call.GetCallId())),
		Status:        pb.ReplyHeader_OK.Enum(),
		ServerVersion: new(uint32(version)),
		ClientId:      call.ClientId,
		RetryCount:    call.RetryCount,
	}
}

func saslReplyHeader() *pb.ReplyHeader { return replyHeader(callHeader(saslID, nil)) }

// errorHeader fails one call.
func errorHeader(call *pb.CallHeader, err error) *pb.ReplyHeader {
	class, code := classOf(err, IO), int32(codeApplication)
	if class == NoSuchMethod {
		code = codeNoSuchMethod
	}
	h := replyHeader(call)
	h.Status, h.Code = pb.ReplyHeader_ERROR.Enum(), &code
	h.Exception, h.Message = new(string(class)), new(err.Error())
	return h
}

// fatalHeader fails a connection and all its calls.
func fatalHeader(err error, code int32) *pb.ReplyHeader {
	h := errorHeader(callHeader(saslID, nil), err)
	h.Status, h.Code = pb.ReplyHeader_FATAL.Enum(), &code
	return h
}

func classOf(err error, fallback Class) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return fallback
}

// exceptionIn returns the *Error that a reply carries, or nil.
func exceptionIn(h *pb.ReplyHeader) error {
	if h.GetStatus() == pb.ReplyHeader_OK {
		return nil
	}
	return &Error{Class(h.GetException()), h.GetMessage()}
}
