// Package terminal lets a provider write to the terminal on which Terraform runs.
package terminal

import (
	"os"
	"regexp"
	"strings"
)

// jsonFlag matches in a command line, whose arguments end with NUL, and in the value of TF_CLI_ARGS.
var jsonFlag = regexp.MustCompile(`(^|[\x00\s"'])--?json($|[\x00\s"'=])`)

// Print shows a line if a person is watching. It never waits and ignores every failure, since the work must not depend on it.
func Print(line string) {
	if os.Getenv("TF_IN_AUTOMATION") == "" && !mayPrintJSON() {
		write(line + "\n")
	}
}

// mayPrintJSON goes by Terraform's arguments. Under docker run -t or ssh -t, the program that parses its output reads the terminal.
func mayPrintJSON() bool {
	arguments, err := commandLine(os.Getppid())
	all := []string{string(arguments), os.Getenv("TF_CLI_ARGS"), os.Getenv("TF_CLI_ARGS_apply"), os.Getenv("TF_CLI_ARGS_test")}
	return err != nil || jsonFlag.MatchString(strings.Join(all, " "))
}
