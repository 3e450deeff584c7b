package authconfig_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/agentlab/agentlab/pkg/authconfig"
	"github.com/agentlab/agentlab/pkg/authconfig/authtest"
)

func withPeer(certificate tls.Certificate) *authconfig.Request {
	return &authconfig.Request{PeerCertificates: []*x509.Certificate{certificate.Leaf}}
}

func withXFCC(header string) *authconfig.Request {
	return &authconfig.Request{Headers: authconfig.Headers{"x-forwarded-client-cert": header}}
}

func TestTheSubjectOfACertificateIsItsSPIFFEIDThenItsCNThenItsDN(t *testing.T) {
	ca := authtest.NewCA(t, "ca")
	engine := authtest.Engine(t, `
identifiers: [{type: mtls}]
authorizers:
- type: cel
  config:
    expression: >
      identity.claims.sub == identity.subject && identity.claims.issuer == "CN=ca" && identity.claims.serialNumber != "" &&
      identity.claims.notBefore < identity.claims.notAfter && (!has(identity.claims.spiffe) || "web.test" in identity.claims.dnsNames && identity.claims.cn == "web")`)
	spiffe := &url.URL{Scheme: "spiffe", Host: "lab", Path: "/web"}
	for want, template := range map[string]x509.Certificate{
		"spiffe://lab/web": {Subject: pkix.Name{CommonName: "web"}, URIs: []*url.URL{spiffe}, DNSNames: []string{"web.test"}},
		"web":              {Subject: pkix.Name{CommonName: "web"}},
		"O=lab":            {Subject: pkix.Name{Organization: []string{"lab"}}},
	} {
		if got := expect(t, engine, withPeer(ca.Issue(template)), 200).Identity; got.Subject != want {
			t.Errorf("got %q, want %q", got.Subject, want)
		}
	}
	expect(t, engine, withPeer(ca.Issue(x509.Certificate{Subject: pkix.Name{CommonName: "web"}, NotAfter: time.Now().Add(-time.Second)})), 401)
}

func TestAForwardedCertificateCountsOnlyWhenTrusted(t *testing.T) {
	ca, namesake, other := authtest.NewCA(t, "ca"), authtest.NewCA(t, "ca"), authtest.NewCA(t, "other")
	encode := func(certificate tls.Certificate) string {
		text, _ := authtest.EncodePEM(t, certificate)
		return url.PathEscape(text)
	}
	good, forged, foreign := encode(ca.Client("web")), encode(namesake.Client("web")), encode(other.Client("web"))
	engine := func(config string) *authconfig.Engine {
		return authtest.Engine(t, anyone+"identifiers: [{type: mtls, config: {"+config+"}}]")
	}
	expect(t, engine(""), withXFCC("Cert="+good), 401)

	byCA := engine(fmt.Sprintf("trustForwardedClientCert: true, trustedCAs: %q", ca.PEM))
	for header, status := range map[string]int{
		"Cert=" + good: 200,
		`Hash=1;Subject="CN=a,O=\"b;c\"";Cert="` + good + `",Cert=` + forged: 200,
		"Cert=" + forged:                  401,
		"Hash=1,Cert=" + good:             401,
		"Cert=" + good + ";Cert=" + good:  401,
		`Subject="x;Cert=` + good + `;y"`: 401,
		"Cert=junk":                       401,
	} {
		expect(t, byCA, withXFCC(header), status)
	}

	byIssuer := engine("trustForwardedClientCert: true, trustedIssuers: [CN=ca]")
	expect(t, byIssuer, withXFCC("Cert="+good), 200)
	expect(t, byIssuer, withXFCC("Cert="+foreign), 401)
	expect(t, byIssuer, withPeer(other.Client("web")), 401)
}
