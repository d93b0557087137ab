package provider

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// QuietUnlessAsked turns the plugin libraries' logs off unless a TF_LOG variable is set. By default they write
// every trace line, which Terraform parses and then drops. That takes half the CPU time of a large plan.
func QuietUnlessAsked() {
	if isLogWanted() {
		return
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"} {
		_ = os.Setenv(name, "off") // It fails only for a malformed name.
	}
}

func isLogWanted() bool {
	return slices.ContainsFunc(os.Environ(), func(variable string) bool {
		name, level, _ := strings.Cut(variable, "=")
		return strings.HasPrefix(name, "TF_LOG") && level != "" && !strings.EqualFold(level, "off")
	})
}

// terraformLog sends the engine's events to Terraform's log. The engine uses neither groups nor bound attributes.
type terraformLog struct{}

func (terraformLog) Enabled(context.Context, slog.Level) bool { return true }
func (l terraformLog) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l terraformLog) WithGroup(string) slog.Handler          { return l }

func (terraformLog) Handle(ctx context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		ctx = tflog.SetField(ctx, attribute.Key, attribute.Value.String())
	}
	switch {
	case record.Level >= slog.LevelWarn:
		tflog.Warn(ctx, record.Message)
	case record.Level >= slog.LevelInfo:
		tflog.Info(ctx, record.Message)
	default:
		tflog.Debug(ctx, record.Message)
	}
	return nil
}
