package rpc

import (
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// DIGEST-MD5 is RFC 2831. Hadoop fixes the realm and the URI, and never reuses a nonce.
const (
	realm      = "default"
	digestURI  = "/" + realm
	nonceCount = "00000001"

	qopPlain   = "auth"
	qopPrivate = "auth-conf"
)

// A digest holds what both ends know once the client has answered the challenge.
type digest struct {
	identifier, password []byte
	nonce, clientNonce   string
	qop                  string
}

func challenge(nonce string) []byte {
	return fmt.Appendf(nil, `realm="%s",nonce="%s",qop="%s,%s",charset=utf-8,cipher="3des",algorithm=md5-sess`,
		realm, nonce, qopPlain, qopPrivate)
}

// answer is the client's reply to a challenge.
func (d *digest) answer() []byte {
	b := fmt.Appendf(nil, `charset=utf-8,username="%s",realm="%s",nonce="%s",nc=%s,cnonce="%s",digest-uri="%s",response=%s,qop=%s`,
		base64.StdEncoding.EncodeToString(d.identifier), realm, d.nonce, nonceCount, d.clientNonce, digestURI, d.clientProof(), d.qop)
	if d.qop == qopPrivate {
		b = append(b, `,cipher="3des"`...)
	}
	return b
}

// parseAnswer returns a digest that lacks only the password, and the client's proof. The realm,
// URI and nonce that the client names need no check: if they are not ours, the proof is wrong.
func parseAnswer(answer []byte, nonce string) (*digest, string, error) {
	fields, err := parseDirectives(answer)
	if err != nil {
		return nil, "", err
	}
	d := &digest{nonce: nonce, clientNonce: fields["cnonce"], qop: fields["qop"]}
	if d.identifier, err = base64.StdEncoding.DecodeString(fields["username"]); err != nil {
		return nil, "", errors.New("the digest's user name is not a token identifier")
	}
	if d.qop != qopPlain && (d.qop != qopPrivate || fields["cipher"] != "3des") {
		return nil, "", errors.New("the digest must choose auth, or auth-conf with 3des")
	}
	return d, fields["response"], nil
}

// Hadoop's values are base64 or fixed words, so none needs an escape.
var directive = regexp.MustCompile(`^\s*([\w-]+)=("[^"\\]*"|[^",\s]*)\s*(?:,|$)`)

func parseDirectives(text []byte) (map[string]string, error) {
	fields := map[string]string{}
	for len(text) > 0 {
		match := directive.FindSubmatch(text)
		if match == nil {
			return nil, errors.New("malformed digest")
		}
		fields[string(match[1])] = strings.Trim(string(match[2]), `"`)
		text = text[len(match[0]):]
	}
	return fields, nil
}

func (d *digest) clientProof() string { return d.proof("AUTHENTICATE") }

func (d *digest) serverProof() string { return "rspauth=" + d.proof("") }

func (d *digest) proof(verb string) string {
	request := verb + ":" + digestURI
	if d.qop == qopPrivate {
		request += ":" + strings.Repeat("0", 32)
	}
	return fmt.Sprintf("%x", md5f("%x:%s:%s:%s:%s:%x", d.sessionKey(), d.nonce, nonceCount, d.clientNonce, d.qop, md5f("%s", request)))
}

func (d *digest) sessionKey() []byte {
	encode := base64.StdEncoding.EncodeToString
	return md5f("%s:%s:%s", md5f("%s:%s:%s", encode(d.identifier), realm, encode(d.password)), d.nonce, d.clientNonce)
}

func md5f(format string, args ...any) []byte {
	sum := md5.Sum(fmt.Appendf(nil, format, args...))
	return sum[:]
}
