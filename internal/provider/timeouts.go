package provider

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/period"
)

const timeoutsName = "timeouts"

// timeout is one setting of the timeouts block. The framework's own block reads only Go's spelling, and refuses "2 hours".
type timeout struct {
	name        string
	fallback    time.Duration
	description string
}

var (
	createTimeout = timeout{"create", 12 * time.Hour, "How long the first apply may take, such as `2h45m` or `2 hours`. Defaults to `12h`."}
	updateTimeout = timeout{"update", 12 * time.Hour, "How long each later apply may take. Defaults to `12h`."}
	readTimeout   = timeout{"read", 30 * time.Minute, "How long a refresh or a plan may take. Defaults to `30m`."}
	deleteTimeout = timeout{"delete", 30 * time.Minute, "How long a destroy may take. Defaults to `30m`."}

	allTimeouts = []timeout{createTimeout, updateTimeout, readTimeout, deleteTimeout}
)

func timeoutsBlock() schema.Block {
	attributes := map[string]schema.Attribute{}
	for _, t := range allTimeouts {
		attributes[t.name] = schema.StringAttribute{Optional: true, MarkdownDescription: t.description}
	}
	return schema.SingleNestedBlock{MarkdownDescription: "How long each operation of this resource may take.", Attributes: attributes}
}

// setting is null if the block or the setting is left out.
func (c *common) setting(t timeout) types.String {
	text, _ := c.Timeouts.Attributes()[t.name].(types.String)
	return text
}

func (c *common) checkTimeouts(p *parser) {
	for _, t := range allTimeouts {
		parse(p, path.Root(timeoutsName).AtName(t.name), c.setting(t), period.ParseWait)
	}
}

func (c *common) withTimeout(ctx context.Context, t timeout) (context.Context, context.CancelFunc) {
	limit, err := period.ParseWait(c.setting(t).ValueString())
	if err != nil { // It is not set, since checkTimeouts has refused a malformed one.
		limit = t.fallback
	}
	return context.WithTimeout(ctx, limit)
}
