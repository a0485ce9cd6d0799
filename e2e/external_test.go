package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/weft/weft/client"
	"github.com/weft/weft/e2e/rig"
	"github.com/weft/weft/events"
	"github.com/weft/weft/transport"
)

// writeServerCertificate writes one that has nothing to do with Weft, with its key.
func writeServerCertificate(dir string, hosts ...string) {
	public, private, err := ed25519.GenerateKey(nil)
	check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	for _, host := range hosts {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(host))
	}
	check(errors.Join(
		os.WriteFile(dir+"/cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}), 0o600),
		os.WriteFile(dir+"/key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}), 0o600)))
}

// The servers have a tenant of their own, which must go on working and see nothing of Weft.
const natsConfig = `listen: "%[1]s:4222"
tls {cert_file: "%[3]s/cert.pem", key_file: "%[3]s/key.pem"}
cluster {name: theirs, listen: "%[1]s:6222", routes: ["nats://%[2]s:6222"]}
%[4]s`

func TestAnExternalNATSClusterGivesTheSameGuarantees(t *testing.T) {
	s, dir, hosts := newSite(t), t.TempDir(), []string{rig.NewAddress(), rig.NewAddress()}
	if output, err := exec.Command("go", "build", "-o", dir, "github.com/nats-io/nats-server/v2").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	writeServerCertificate(dir, hosts...)
	s.setUp("c1", "init", "--nats", hosts[0]+":4222,"+hosts[1]+":4222", "--nats-authority", dir+"/cert.pem")
	accounts := strings.Replace(must(s.weft("controller", "nats-config", "--dir", s.data("c1"))), "accounts {", "accounts {\nSHOP {users: [{user: shop, password: pw}]}", 1)
	for i, host := range hosts {
		check(os.WriteFile(filepath.Join(dir, host), fmt.Appendf(nil, natsConfig, host, hosts[1-i], dir, accounts), 0o600))
		s.spawn(fmt.Sprint("server", i), exec.Command(dir+"/nats-server", "-c", filepath.Join(dir, host)))
		s.until("NATS to start", func() bool { return strings.Contains(s.log(fmt.Sprint("server", i)), "Server is ready") })
	}
	s.start("c1")
	s.connectAdmin()
	s.add("c2", "c3", "n1")
	tenant := must(nats.Connect("tls://shop:pw@"+hosts[1]+":4222", nats.RootCAs(dir+"/cert.pem")))
	defer tenant.Close()
	overheard := must(tenant.SubscribeSync(">"))

	must(s.weft("backup", "save", dir+"/backup"))
	s.expectRefusal("controllers of this cluster are running", "controller", "restore", dir+"/backup", "--dir", s.data("c9"), "--address", rig.NewAddress())

	app := s.submitWithCargo()
	must(s.Running(s.ctx, app, 1))
	s.stop(s.whole().Leader, "server0")
	s.finishOnce(app)
	if count, _, _ := overheard.Pending(); count > 0 {
		t.Errorf("another account heard %d messages", count)
	}

	if _, err := nats.Connect("tls://"+hosts[1]+":4222", nats.RootCAs(dir+"/cert.pem")); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("no credential gave %v", err)
	}
	credential := must(transport.LoadCredential(s.login("ann", "1h")))
	stranger := must(must(transport.NewAuthority()).Issue(events.Enrolment{Identity: ann, Life: time.Hour}, credential.Route))
	for who, c := range map[string]*transport.Credential{"ann": credential, "a stranger": stranger} {
		denials := make(chan error, 10)
		nc, err := nats.Connect("tls://"+hosts[1]+":4222", c.Bus.Secure, must(transport.Hold(c)).ProveSelf,
			nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denials <- err }))
		if c == stranger {
			if !errors.Is(err, nats.ErrAuthorization) {
				t.Errorf("%s got %v", who, err)
			}
			continue
		}
		check(err)
		check(nc.Publish(transport.CallSubject(n1), nil))
		must(nc.SubscribeSync("weft.>"))
		must(nc.SubscribeSync("$SYS.REQ.USER.AUTH"))
		for range 3 {
			if err := <-denials; !errors.Is(err, nats.ErrPermissionViolation) {
				t.Errorf("%s got %v", who, err)
			}
		}
		nc.Close()
	}
	user := s.connect(credential)
	must(user.Nodes(s.ctx))
	check(s.Weft.Revoke(s.ctx, events.RoleUser, "ann"))
	if _, err := user.Submit(s.ctx, client.Job{Kind: events.Unmanaged}); !errors.Is(err, events.Unauthenticated) {
		t.Errorf("once revoked, ann got %v", err)
	}
}
