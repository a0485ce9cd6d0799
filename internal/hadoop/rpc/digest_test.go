package rpc

import (
	"bytes"
	"crypto/cipher"
	"encoding/hex"
	"testing"
)

// A session between Java 17's own SASL client and server, for the identifier "ann" and the password "secret".
const (
	javaAnswer      = `charset=utf-8,username="YW5u",realm="default",nonce="LEL4zj/lPUrGKOVq2ClQa0b136HF0MbubYxTLkcl",nc=00000001,cnonce="TY7BtcIePidglwk/HoBFk94qJzQDM0zTh1DQEJmP",digest-uri="/default",maxbuf=65536,response=fa609f932b053028754d8f3dfe2ea129,qop=auth-conf,cipher="3des"`
	javaServerProof = "rspauth=d18a34e4c99effdff681448bec80813e"
)

var javaMessages = map[string][]string{
	toServer: {"9bc3c8ca51dd669d8b58c70c80f0bcb5000100000000", "861e0a74ea30df696806741a6b745fb5d9114e4064947829000100000001"},
	toClient: {"1b7e4fa90ef63345b9d4ea21dbe41941000100000000", "409c3467b9b04c45df8100875a3046259e2d0259118da106000100000001"},
}

func javaDigest(t testing.TB) (*digest, string) {
	fields, err := parseDirectives([]byte(javaAnswer))
	must(t, err)
	d, proof, err := parseAnswer([]byte(javaAnswer), fields["nonce"])
	must(t, err)
	d.password = []byte(password)
	return d, proof
}

func TestProofsAgreeWithJava(t *testing.T) {
	d, proof := javaDigest(t)
	if d.clientProof() != proof || d.serverProof() != javaServerProof {
		t.Errorf("got %s and %s, want %s and %s", d.clientProof(), d.serverProof(), proof, javaServerProof)
	}
}

func TestSealsAgreeWithJava(t *testing.T) {
	d, _ := javaDigest(t)
	for direction, messages := range javaMessages {
		sender, receiver := newSeal(d, direction, cipher.NewCBCEncrypter), newSeal(d, direction, cipher.NewCBCDecrypter)
		for i, text := range []string{"first", "second"} {
			message := sender.wrap([]byte(text))
			if got := hex.EncodeToString(message); got != messages[i] {
				t.Errorf("%s: %q became %s, want %s", direction, text, got, messages[i])
			}
			if plain, err := receiver.unwrap(message); err != nil || string(plain) != text {
				t.Errorf("%s: got %q, %v; want %q", direction, plain, err, text)
			}
		}
	}
}

func TestAlteredOrReplayedMessagesAreRefused(t *testing.T) {
	d, _ := javaDigest(t)
	message := newSeal(d, toServer, cipher.NewCBCEncrypter).wrap([]byte("longer than one block"))
	for i := range message {
		altered := bytes.Clone(message)
		altered[i] ^= 1
		for _, bad := range [][]byte{altered, bytes.Clone(message[:i])} {
			if _, err := newSeal(d, toServer, cipher.NewCBCDecrypter).unwrap(bad); err == nil {
				t.Errorf("accepted %x in place of %x", bad, message)
			}
		}
	}
	receiver := newSeal(d, toServer, cipher.NewCBCDecrypter)
	_, err := receiver.unwrap(bytes.Clone(message))
	must(t, err)
	if _, err := receiver.unwrap(message); err == nil {
		t.Error("accepted a replay")
	}
}
