package credentials

import (
	"bytes"
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/internal/fuzzcap"
	"github.com/weft/weft/internal/hadoop/pb"
)

// As Hadoop 3.4.2 writes them.
const (
	bareToken = "\x02id\x02pw\x04kind\x06host:1"
	format0   = "HDTS\x00\x01\x01a" + bareToken + "\x01\x01s\x03key"
	format1   = "HDTS\x01\x27\x0a\x1b\x0a\x01a\x12\x16\x0a\x02id\x12\x02pw\x1a\x04kind\x22\x06host:1\x12\x08\x0a\x01s\x1a\x03key"
)

func TestBothFormats(t *testing.T) {
	want := &pb.Token{Identifier: []byte("id"), Password: []byte("pw"), Kind: new("kind"), Service: new("host:1")}
	for _, data := range []string{format0, format1, format0 + "\x00\x00"} {
		c, err := Parse([]byte(data))
		if err != nil || string(c.Bytes()) != format0 || !proto.Equal(c.Tokens[0].Token, want) {
			t.Errorf("%q: got %v, %v", data, c, err)
		}
	}
	if token, err := ParseToken([]byte(bareToken)); err != nil || !proto.Equal(token, want) {
		t.Errorf("bare: got %v, %v", token, err)
	}
	if c, err := Parse(nil); err != nil || string(c.Bytes()) != "HDTS\x00\x00\x00" {
		t.Errorf("empty: got %v, %v", c, err)
	}
}

func TestMalformed(t *testing.T) {
	bad := []string{
		"JUNK\x00\x00\x00",
		"HDTS\x02\x00\x00",
		"HDTS\x00\xff\x00",
		"HDTS\x00\x87\x70\x00",
		"HDTS\x00\x88\x7f\xff\xff\xff\xff\xff\xff\xff\x00",
		"HDTS\x01\x02\x0a\x00",
		format0 + strings.Repeat("\x00", maxSize),
	}
	for _, whole := range []string{format0, format1} {
		for n := 1; n < len(whole); n++ {
			bad = append(bad, whole[:n])
		}
	}
	for _, data := range bad {
		if _, err := Parse([]byte(data)); err == nil {
			t.Errorf("accepted %.60q", data)
		}
	}
	for n := range len(bareToken) {
		if _, err := ParseToken([]byte(bareToken[:n])); err == nil {
			t.Errorf("accepted the token %q", bareToken[:n])
		}
	}
}

func TestVInt(t *testing.T) {
	for n, want := range map[int64]string{
		0: "00", 127: "7f", 128: "8f80", 256: "8e0100", 1 << 32: "8b0100000000", math.MaxInt64: "887fffffffffffffff",
		-112: "90", -113: "8770", -257: "860100", math.MinInt64: "807fffffffffffffff",
	} {
		if got := hex.EncodeToString(AppendVInt(nil, n)); got != want {
			t.Errorf("%d became %s, want %s", n, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(format0))
	f.Add([]byte(format1))
	f.Add([]byte(bareToken))
	f.Add(EncodeToken(&pb.Token{Identifier: make([]byte, 300)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		fuzzcap.Watch(t)
		if c, err := Parse(data); err == nil {
			if again, err := Parse(c.Bytes()); err != nil || !bytes.Equal(again.Bytes(), c.Bytes()) {
				t.Fatalf("%v came back as %v, %v", c, again, err)
			}
		}
		if token, err := ParseToken(data); err == nil {
			if again, err := ParseToken(EncodeToken(token)); err != nil || !proto.Equal(again, token) {
				t.Fatalf("%v came back as %v, %v", token, again, err)
			}
		}
	})
}
