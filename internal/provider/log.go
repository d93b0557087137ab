package provider

import (
	"context"
	"log/slog"

	"github.com/hashicorp/terraform-plugin-log/tflog"
)

// terraformLog sends the engine's progress to Terraform's log. The engine uses neither groups nor bound attributes.
type terraformLog struct{}

func (terraformLog) Enabled(context.Context, slog.Level) bool { return true }
func (l terraformLog) WithAttrs([]slog.Attr) slog.Handler     { return l }
func (l terraformLog) WithGroup(string) slog.Handler          { return l }

func (terraformLog) Handle(ctx context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		ctx = tflog.SetField(ctx, attribute.Key, attribute.Value.String())
	}
	if record.Level >= slog.LevelWarn {
		tflog.Warn(ctx, record.Message)
	} else {
		tflog.Info(ctx, record.Message)
	}
	return nil
}
