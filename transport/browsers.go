package transport

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"math/big"
	"net"
	"time"
)

// ForBrowsers returns a certificate for a host, and the authority that signed
// it, in PEM. That is a second one, because browsers do not know Ed25519. Its
// key is derived, so any controller's copy vouches for all.
func (a *Authority) ForBrowsers(host string) (authority string, certificate tls.Certificate, err error) {
	parentKey, bad := ecdsa.ParseRawPrivateKey(elliptic.P256(), a.Derive("authority for browsers"))
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(bad, err); err != nil {
		return "", certificate, err
	}
	parent := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Pages of " + a.certificate.Subject.CommonName}, SerialNumber: big.NewInt(1), SubjectKeyId: a.certificate.SubjectKeyId,
		NotBefore: a.certificate.NotBefore, NotAfter: a.certificate.NotAfter,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: host}, NotBefore: time.Now().Add(-clockSlack), NotAfter: time.Now().Add(30 * clockSlack),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, DNSNames: []string{host},
	}
	if ip := net.ParseIP(host); ip != nil {
		leaf.DNSNames, leaf.IPAddresses = nil, []net.IP{ip}
	}
	root, bad := x509.CreateCertificate(rand.Reader, parent, parent, parentKey.Public(), parentKey)
	signed, err := x509.CreateCertificate(rand.Reader, leaf, parent, key.Public(), parentKey)
	return toPEM("CERTIFICATE", root), tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, errors.Join(bad, err)
}

// Bearer is a token for those who cannot show a certificate, and where to use it.
type Bearer struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
	URL     string    `json:"url"`
}
