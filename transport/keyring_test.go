package transport

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weft/weft/events"
)

// A leader whose clock is behind issues certificates that end too soon.
func TestARenewalNeverShortensACertificate(t *testing.T) {
	authority, err := NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	issue := func(life time.Duration, controller string) *Credential {
		who := events.Enrolment{Identity: events.Identity{Role: events.RoleNode, Name: "n1"}, Life: life}
		credential, err := authority.Issue(who, Route{Controllers: []string{controller}})
		if err != nil {
			t.Fatal(err)
		}
		return credential
	}
	held, path := issue(time.Hour, "old:1"), filepath.Join(t.TempDir(), "credential.json")
	err = held.Save(path)
	keyring, openErr := Open(path)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	shorter, longer := issue(time.Minute, "moved:1"), issue(2*time.Hour, "moved:2")
	for _, step := range []struct{ offered, kept *Credential }{{shorter, held}, {longer, longer}} {
		err := keyring.Replace(step.offered)
		saved, loadErr := LoadCredential(path)
		if err := errors.Join(err, loadErr); err != nil {
			t.Fatal(err)
		}
		if saved.Certificate != step.kept.Certificate || !slices.Equal(saved.Controllers, step.offered.Controllers) {
			t.Errorf("the offer with %v left %v and the validity %v", step.offered.Controllers, saved.Controllers, keyring.Validity())
		}
	}
}
