package mysql

import (
	"crypto/tls"
	"crypto/x509"

	"terraform-provider-retention/internal/rds"
)

// tlsOf checks the server's certificate, unless a mode was chosen or the server is on this machine. Only then is TLS optional.
func tlsOf(login rds.Login) (config *tls.Config, isOptional bool) {
	var roots *x509.CertPool // Nil stands for the system's.
	if login.RootCerts != "" {
		roots = x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(login.RootCerts))
	}
	switch {
	case login.SSLMode == rds.SSLDisable || isSocket(login.Host):
		return nil, false
	case login.SSLMode == rds.SSLRequire:
		return &tls.Config{InsecureSkipVerify: true}, false
	case login.SSLMode == rds.SSLVerifyCA:
		return &tls.Config{InsecureSkipVerify: true, VerifyConnection: issuedBy(roots)}, false
	case login.SSLMode == "" && roots == nil && rds.IsLocal(login.Host):
		return &tls.Config{InsecureSkipVerify: true}, true
	}
	return &tls.Config{RootCAs: roots, ServerName: login.Host}, false
}

// issuedBy checks all but the server's name.
func issuedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		intermediates := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: intermediates})
		return err
	}
}
