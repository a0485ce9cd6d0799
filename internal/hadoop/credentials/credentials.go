// Package credentials reads and writes the files and blobs in which Hadoop keeps tokens and secrets.
package credentials

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/hadoop/pb"
)

const (
	magic          = "HDTS"
	writableFormat = 0
	protobufFormat = 1

	// Real credentials take a few kilobytes, and empty entries grow fiftyfold when parsed.
	maxSize = 1 << 20
)

// Credentials is the content of a credentials file, or of a launch context's token blob.
type Credentials struct {
	Tokens  []NamedToken
	Secrets []NamedSecret
}

// NamedToken is a token and the name it is kept under.
type NamedToken struct {
	Alias string
	Token *pb.Token
}

// NamedSecret is a key and the name it is kept under.
type NamedSecret struct {
	Alias  string
	Secret []byte
}

// Parse reads either of Hadoop's formats. Empty data holds no credentials. As in Hadoop, trailing
// bytes are ignored, since clients may send a whole buffer. The result shares no memory with data.
func Parse(data []byte) (*Credentials, error) {
	if len(data) == 0 {
		return &Credentials{}, nil
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("credentials of %d bytes are above the limit of %d", len(data), maxSize)
	}
	body, ok := bytes.CutPrefix(data, []byte(magic))
	if !ok || len(body) == 0 {
		return nil, errors.New("credentials must start with " + magic + " and a format")
	}
	var parse func([]byte) (*Credentials, error)
	switch body[0] {
	case writableFormat:
		parse = parseWritable
	case protobufFormat:
		parse = parseProtobuf
	default:
		return nil, fmt.Errorf("credentials have format %d; only 0 and 1 are known", body[0])
	}
	c, err := parse(body[1:])
	if err != nil {
		return nil, fmt.Errorf("malformed credentials: %w", err)
	}
	return c, nil
}

func parseWritable(body []byte) (*Credentials, error) {
	c, r := &Credentials{}, &reader{rest: body}
	for n := r.size(); n > 0 && r.err == nil; n-- {
		c.Tokens = append(c.Tokens, NamedToken{r.text(), readToken(r)})
	}
	for n := r.size(); n > 0 && r.err == nil; n-- {
		c.Secrets = append(c.Secrets, NamedSecret{r.text(), r.bytes()})
	}
	return c, r.err
}

func parseProtobuf(body []byte) (*Credentials, error) {
	message, n := protowire.ConsumeBytes(body)
	if n < 0 {
		return nil, errMalformed
	}
	var file pb.CredentialsFile
	if err := proto.Unmarshal(message, &file); err != nil {
		return nil, err
	}
	c := &Credentials{}
	for _, entry := range file.Tokens {
		if entry.Token == nil {
			return nil, errors.New("an entry lacks its token")
		}
		c.Tokens = append(c.Tokens, NamedToken{entry.GetAlias(), entry.Token})
	}
	for _, entry := range file.Secrets {
		c.Secrets = append(c.Secrets, NamedSecret{entry.GetAlias(), entry.Secret})
	}
	return c, nil
}

// Bytes writes format 0, which every version of Hadoop reads.
func (c *Credentials) Bytes() []byte {
	b := append([]byte(magic), writableFormat)
	b = AppendVInt(b, int64(len(c.Tokens)))
	for _, t := range c.Tokens {
		b = append(appendField(b, t.Alias), EncodeToken(t.Token)...)
	}
	b = AppendVInt(b, int64(len(c.Secrets)))
	for _, s := range c.Secrets {
		b = appendField(appendField(b, s.Alias), s.Secret)
	}
	return b
}

// ParseToken reads one bare token, as found in service data and in HADOOP_TOKEN.
func ParseToken(data []byte) (*pb.Token, error) {
	r := &reader{rest: data}
	token := readToken(r)
	if r.err != nil {
		return nil, fmt.Errorf("malformed token: %w", r.err)
	}
	return token, nil
}

func readToken(r *reader) *pb.Token {
	return &pb.Token{Identifier: r.bytes(), Password: r.bytes(), Kind: new(r.text()), Service: new(r.text())}
}

// EncodeToken writes what ParseToken reads.
func EncodeToken(token *pb.Token) []byte {
	b := appendField(nil, token.GetIdentifier())
	b = appendField(b, token.GetPassword())
	b = appendField(b, token.GetKind())
	return appendField(b, token.GetService())
}

// Remove takes out the tokens of a kind.
func (c *Credentials) Remove(kind string) {
	c.Tokens = slices.DeleteFunc(c.Tokens, func(t NamedToken) bool { return t.Token.GetKind() == kind })
}
