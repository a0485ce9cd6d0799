package transport

import (
	"crypto/x509"
	"testing"
)

func TestOneControllersAuthorityForBrowsersVouchesForAll(t *testing.T) {
	cluster, err := NewAuthority()
	roots := x509.NewCertPool()
	for i, host := range []string{"c1", "10.0.0.2"} {
		authority, certificate, bad := cluster.ForBrowsers(host)
		if err != nil || bad != nil {
			t.Fatal(err, bad)
		}
		if i == 0 {
			roots.AppendCertsFromPEM([]byte(authority))
		}
		leaf, err := x509.ParseCertificate(certificate.Certificate[0])
		if err == nil {
			_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		}
		if err != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
}
