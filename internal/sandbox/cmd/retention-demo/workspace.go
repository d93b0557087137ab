package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"terraform-provider-retention/internal/sandbox"
)

// A workspace is a scratch copy of the example, cut off from the user's Terraform and AWS settings.
type workspace struct {
	program string
	dir     string
	env     []string
}

func (w workspace) prepare(ctx context.Context, provider, example string) error {
	plugins := filepath.Join(w.dir, "plugins")
	platform := filepath.Join(plugins, "terraform.local", "retention", "retention", "0.0.1", runtime.GOOS+"_"+runtime.GOARCH)
	if err := os.MkdirAll(platform, 0o700); err != nil {
		return err
	}
	if err := copyInto(platform, provider); err != nil {
		return err
	}

	// Only the configuration: the folder may also hold the user's own state and variables.
	files, err := filepath.Glob(filepath.Join(example, "*.tf"))
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := copyInto(w.dir, file); err != nil {
			return err
		}
	}
	if output, err := w.command(ctx, "init", "-plugin-dir="+plugins).CombinedOutput(); err != nil {
		return fmt.Errorf("running %s init: %w\n%s", w.program, err, output)
	}
	return nil
}

func copyInto(dir, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o700)
}

// show runs a command in view of the user.
func (w workspace) show(ctx context.Context, args ...string) error {
	line := filepath.Base(w.program) + " " + strings.Join(args, " ")
	announce(line)
	command := w.command(ctx, args...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return fmt.Errorf("running %s: %w", line, err)
	}
	return nil
}

func (w workspace) command(ctx context.Context, args ...string) *exec.Cmd {
	if out, err := os.Stdout.Stat(); err != nil || out.Mode()&os.ModeCharDevice == 0 {
		args = slices.Insert(args, 1, "-no-color")
	}
	command := exec.CommandContext(ctx, w.program, args...)
	command.Dir = w.dir
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // a kill would orphan the provider
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "AWS_") || strings.HasPrefix(variable, "TF_") && !strings.HasPrefix(variable, "TF_LOG")
	})
	command.Env = slices.Concat(inherited, w.env, []string{
		"AWS_CONFIG_FILE=" + os.DevNull,
		"CHECKPOINT_DISABLE=1",
		"TF_CLI_CONFIG_FILE=" + os.DevNull,
		"TF_IN_AUTOMATION=1",
		"TF_INPUT=0",
		"TF_VAR_region=" + sandbox.Region,
		"TF_VAR_cluster_identifier=" + cluster,
		"TF_VAR_database=" + database,
		"TF_VAR_db_user=" + sandbox.Superuser,
		"TF_VAR_bucket=" + bucket,
		"TF_VAR_iam_role=" + sandbox.Role,
	})
	return command
}
