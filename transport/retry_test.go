package transport

import (
	"testing"
	"time"
)

func TestARefusalIsFollowedByAPauseButANewLeaderIsNot(t *testing.T) {
	var retry Retry
	retry.Step(PathChanged)
	if action := retry.Step(NobodyLeads); action.Send || action.Wait != firstPause || retry.InDoubt() {
		t.Errorf("after a refusal: %+v, in doubt %v", action, retry.InDoubt())
	}
	if action := retry.Step(PathChanged); !action.Send || action.Probe || !retry.InDoubt() {
		t.Errorf("with a new leader: %+v, in doubt %v", action, retry.InDoubt())
	}
}

func TestSilenceIsProbedAndAHeldCallIsGivenItsTime(t *testing.T) {
	retry := Retry{Hold: time.Minute}
	if action := retry.Step(PathChanged); action.Wait <= time.Minute {
		t.Errorf("the first copy waits %v", action.Wait)
	}
	if action := retry.Step(TimerFired); !action.Send || !action.Probe {
		t.Errorf("after silence: %+v", action)
	}
}

func TestOnlyAControllerThatFindsNoLeaderIsLeft(t *testing.T) {
	for signal, want := range map[Signal]bool{NobodyLeads: true, LeaderBusy: false, Offline: false} {
		var retry Retry
		retry.Step(PathChanged)
		left := false
		for range 20 {
			retry.Step(signal)
			left = retry.Step(TimerFired).Reconnect || left
		}
		if left != want {
			t.Errorf("signal %d: left is %v", signal, left)
		}
	}
}
