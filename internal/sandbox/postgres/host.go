package postgres

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
)

// nobody is the conventional id of the account, and of the group, that owns nothing.
const nobody = 65534

// findPrograms returns the first folder that holds both initdb and postgres.
func findPrograms() (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/[1-9][0-9]/bin") // The pattern is well formed.
	slices.Reverse(debian)
	for _, folder := range slices.Concat(filepath.SplitList(os.Getenv("PATH")), debian, []string{os.Getenv("RETENTION_POSTGRES_BIN")}) {
		if folder != "" && holds(folder, "initdb") && holds(folder, "postgres") {
			// PATH may have links to only some of the programs.
			initdb, err := filepath.EvalSymlinks(filepath.Join(folder, "initdb"))
			if err != nil {
				return "", err
			}
			return filepath.Abs(filepath.Dir(initdb))
		}
	}
	return "", errors.New("the sandbox needs PostgreSQL 15 or later: put initdb and postgres on PATH, or name their folder in RETENTION_POSTGRES_BIN")
}

func holds(folder, program string) bool {
	_, err := exec.LookPath(filepath.Join(folder, program))
	return err == nil
}

// unprivilegedOwner hands the folder to the account that will run the server, as PostgreSQL refuses
// to run as root. It returns nil when the current account will do.
func unprivilegedOwner(folder string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil //nolint:nilnil // A nil credential is how exec says "unchanged".
	}
	if err := os.Chown(folder, nobody, nobody); err != nil {
		return nil, fmt.Errorf("handing PostgreSQL's folder to an unprivileged user: %w", err)
	}
	return &syscall.Credential{Uid: nobody, Gid: nobody}, nil
}
