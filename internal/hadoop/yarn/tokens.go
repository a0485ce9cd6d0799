package yarn

import (
	"crypto/hmac"
	"crypto/sha256"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
)

// The kinds of token.
const (
	UserTokenKind      = "RM_DELEGATION_TOKEN"
	MasterTokenKind    = "YARN_AM_RM_TOKEN"
	NodeTokenKind      = "NMToken"
	ContainerTokenKind = "ContainerToken"
)

// Sign returns the password that goes with an identifier.
func Sign(key, identifier []byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write(identifier)
	return mac.Sum(nil)
}

// Token makes a token whose password is signed by a key. With no key it has no password.
func Token(kind, service string, key []byte, identifier proto.Message) *pb.Token {
	data, _ := proto.Marshal(identifier) // no field is required
	token := &pb.Token{Kind: &kind, Service: &service, Identifier: data, Password: []byte{}}
	if key != nil {
		token.Password = Sign(key, data)
	}
	return token
}

// MasterToken makes the token by which a master calls the controllers, from the
// master's own password. Its client fills in the service.
func MasterToken(attempt Attempt, password []byte) *pb.Token {
	return Token(MasterTokenKind, "", password, &pb.MasterIdentifier{Attempt: attempt.ID(), KeyId: new(int32(0))})
}
