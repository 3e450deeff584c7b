package authconfig

import (
	"crypto/x509"
	"errors"
	"fmt"
)

// trustSettings are the keys by which jwt and mtls name their CAs.
type trustSettings struct {
	TrustedCAs     string   `json:"trustedCAs"`
	TrustedCAFiles []string `json:"trustedCAFiles"`
}

func (t trustSettings) namesCAs() bool { return t.TrustedCAs != "" || len(t.TrustedCAFiles) > 0 }

// readCAs returns the certificates as one PEM bundle.
func (c *compilation) readCAs(settings trustSettings) (string, error) {
	bundle := settings.TrustedCAs
	if bundle != "" && !hasCertificate(bundle) {
		return "", errors.New("trustedCAs holds no PEM certificate")
	}
	if c.SkipFiles {
		return bundle, nil
	}
	for _, path := range settings.TrustedCAFiles {
		content, err := readFile(path)
		if err == nil && !hasCertificate(content) {
			err = errors.New("it holds no PEM certificate")
		}
		if err != nil {
			return "", fmt.Errorf("trustedCAFiles: %w", &FileError{Path: path, Cause: err})
		}
		bundle += "\n" + content
	}
	return bundle, nil
}

func hasCertificate(bundle string) bool { return x509.NewCertPool().AppendCertsFromPEM([]byte(bundle)) }
