package transport

import (
	"crypto/ed25519"
	"reflect"
	"strings"
	"testing"

	"github.com/weft/weft/internal/fuzzcap"
)

func TestAnAddressGetsTheDefaultPort(t *testing.T) {
	for text, want := range map[string]string{
		"c1": "c1:7400", "c1:9000": "c1:9000", "::1": "[::1]:7400", "[fd00::1]": "[fd00::1]:7400", "[::1]:1": "[::1]:1",
		"": "", "0.0.0.0": "", "c1:": "", "c1:65534": "", "https://c1": "", "a,b": "",
	} {
		if got, err := ParseAddress(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v", text, got, err)
		}
	}
}

func FuzzParseToken(f *testing.F) {
	f.Add("\ufeff" + NewToken(strings.Repeat("a", 32), []string{"c1:7400", "[::1]:9"}).String() + "\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzcap.Watch(t)
		token, err := ParseToken(text)
		if err != nil {
			return
		}
		if again, err := ParseToken(token.String()); err != nil || !reflect.DeepEqual(again, token) {
			t.Errorf("%q is read as %v, and that as %v and %v", text, token, again, err)
		}
	})
}

func TestARequestToJoinMustBeSignedByItsKey(t *testing.T) {
	own, other := newKey(), newKey()
	request := JoinRequest{Secret: "used", Key: own.public}
	for _, key := range []keyPair{own, other} {
		request.Proof = ed25519.Sign(key.private, request.signed())
		if err := request.Check(); (err == nil) != (key.pem == own.pem) {
			t.Errorf("got %v", err)
		}
	}
}
