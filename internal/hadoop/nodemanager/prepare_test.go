package nodemanager

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/weft/weft/events"
	"github.com/weft/weft/internal/hadoop/credentials"
	"github.com/weft/weft/internal/hadoop/pb"
	"github.com/weft/weft/internal/hadoop/yarn"
)

func master(context *pb.LaunchContext) *events.Launch {
	launch := assigned()
	launch.MasterAttempt, launch.Guest.Master, launch.Guest.Password = 1, must(proto.Marshal(context)), []byte("password")
	return launch
}

func TestAMasterGetsItsOwnToken(t *testing.T) {
	submitted := credentials.Credentials{Tokens: []credentials.NamedToken{
		{Alias: "job", Token: &pb.Token{Kind: new("mapreduce.job")}}, {Alias: "parent", Token: yarn.MasterToken(theirs, secret)},
	}}
	spec, launch := specOf(newNode(t).prepare(1, master(&pb.LaunchContext{Tokens: submitted.Bytes()})))
	tokens := must(credentials.Parse(launch.Tokens)).Tokens
	if len(tokens) != 2 || tokens[0].Alias != "job" || !proto.Equal(tokens[1].Token, yarn.MasterToken(ours, []byte("password"))) {
		t.Errorf("got the tokens %v", tokens)
	}
	if spec.Variables["APP_SUBMIT_TIME_ENV"] != "1800" {
		t.Errorf("got the variables %v", spec.Variables)
	}
}

func TestBadTokensFailTheLaunch(t *testing.T) {
	if process := newNode(t).prepare(1, master(&pb.LaunchContext{Tokens: []byte("junk")})); !strings.Contains(process.Refusal, "its tokens") {
		t.Errorf("prepared %+v", process)
	}
}

func TestTellingLine(t *testing.T) {
	for output, want := range map[string]string{
		"":                   "",
		"one\n  last  \n\n":  "last",
		"Error: no class\nx": "Error: no class",
		"a.BException: outer\n\tat a.Error.f\nCaused by: java.io.IOException: inner\n\tat a.Error.g\nINFO shutting down\n": "Caused by: java.io.IOException: inner",
		strings.Repeat("é", 2*maxLineRunes): strings.Repeat("é", maxLineRunes),
	} {
		if got := tellingLine(output); got != want {
			t.Errorf("%q: got %q, want %q", output, got, want)
		}
	}
}
