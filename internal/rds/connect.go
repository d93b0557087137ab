package rds

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"terraform-provider-retention/internal/report"
	"terraform-provider-retention/internal/retry"
)

// The pauses between the logins with a refused secret add up to 7.5 seconds.
const (
	rotationAttempts   = 5
	firstRotationPause = 500 * time.Millisecond
)

// Connect reads a refused secret again, since a rotation changes the database's password a moment before the secret.
func Connect[Conn any](ctx context.Context, newLogin LoginFunc, logIn func(context.Context, Login) (Conn, error), isWrongPassword func(error) bool) (conn Conn, err error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstRotationPause, Multiplier: 2, MaxInterval: backoff.DefaultMaxInterval}
	err = retry.Do(ctx, rotationAttempts, pauses, func() (bool, error) {
		login, err := newLogin(ctx)
		if err != nil {
			return false, err
		}
		conn, err = logIn(ctx, login)
		return login.FromSecret && isWrongPassword(err), err
	})
	return conn, err
}

// NoHostInSecret refuses a login that would send a secret's password to a default host.
func NoHostInSecret() error {
	return report.InputErrorf("database.host", "the secret names no host, as none that RDS manages does: set host and name in the database block")
}

// IsLocal reports whether a host, or the path of a socket, is on this machine.
func IsLocal(host string) bool {
	return host == "localhost" || strings.HasPrefix(host, "/") || net.ParseIP(host).IsLoopback()
}

// IsUntrusted reports whether a connection failed on the server's certificate. With verify-ca the check is not that of crypto/tls.
func IsUntrusted(err error) bool {
	return errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(x509.UnknownAuthorityError))
}

const amazonBundle = "https://truststore.pki.rds.amazonaws.com/global/global-bundle.pem"

// Untrusted is a problem, so that a refresh with the settings in state does not stop the plan that corrects them.
func Untrusted(err error) report.Problem {
	remedy := "For RDS and Aurora, download " + amazonBundle + ` and add ssl_root_cert = file("global-bundle.pem") to the database block. ` +
		"For another server, give its own authority there."
	if errors.As(err, new(x509.HostnameError)) {
		remedy = "Set host in the database block to a name that the certificate has, such as the RDS endpoint. " +
			`To check only who issued it, add ssl_mode = "verify-ca" and ssl_root_cert. Amazon's bundle is ` + amazonBundle + "."
	}
	return report.Problemf("%s\n\nThe server's certificate is not trusted, so no password was sent. %s "+
		`To encrypt without checking who answers, add ssl_mode = "require".`, err, remedy)
}
