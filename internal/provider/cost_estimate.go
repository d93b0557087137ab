package provider

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/archive"
	"terraform-provider-retention/internal/lists"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/redshift/advice"
)

type costEstimateKind struct{}

type costEstimateModel struct {
	BytesByPeriod   types.Map        `tfsdk:"bytes_by_period"`
	HotFor          types.String     `tfsdk:"hot_for"`
	Tiers           types.List       `tfsdk:"tier"`
	ExpireAfter     types.String     `tfsdk:"expire_after"`
	ParquetRatio    types.Float64    `tfsdk:"parquet_ratio"`
	ScannedTB       types.Float64    `tfsdk:"scanned_tb"`
	StoragePrices   types.Map        `tfsdk:"storage_prices"`
	ScanPrice       types.Float64    `tfsdk:"scan_price"`
	RetrievalPrices types.Map        `tfsdk:"retrieval_prices"`
	ByTier          []costShareModel `tfsdk:"by_tier"`
	ScanCost        types.Float64    `tfsdk:"scan_cost"`
	RetrievalCost   types.Float64    `tfsdk:"retrieval_cost"`
	MonthlyCost     types.Float64    `tfsdk:"monthly_cost"`
	AllHotCost      types.Float64    `tfsdk:"all_hot_cost"`
	MonthlySaving   types.Float64    `tfsdk:"monthly_saving"`
}

type costShareModel struct {
	Tier        string        `tfsdk:"tier"`
	From        string        `tfsdk:"from"`
	Through     string        `tfsdk:"through"`
	Bytes       int64         `tfsdk:"bytes"`
	MonthlyCost types.Float64 `tfsdk:"monthly_cost"`
}

func (costEstimateKind) TypeName() string { return "cost_estimate" }

func (costEstimateKind) Schema() schema.Schema {
	list := advice.ListPrices()
	return schema.Schema{
		MarkdownDescription: "Estimates the monthly cost of a proposed policy, tier by tier, and compares it with keeping every row in Redshift. " +
			"It only calculates and makes no call to AWS, so you can compare many proposals after one scan of the table. " +
			"It counts storage, Spectrum scans and the retrieval fees of those scans. It does not count requests, restores or the cluster's compute.",
		Attributes: map[string]schema.Attribute{
			"bytes_by_period": schema.MapAttribute{
				Required: true, ElementType: types.Float64Type,
				MarkdownDescription: "The size of each period in Redshift, in bytes. " +
					"Pass the `bytes_by_period` of a `retention_table_periods`, or your own figures. The keys set the grain. " +
					"Put them in quotes, because Terraform reads a bare `2024-01` as `2023`.",
			},
			"hot_for": schema.StringAttribute{Required: true, MarkdownDescription: "How long rows stay in Redshift, as in `retention_policy`."},
			"expire_after": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "The age at which files are deleted, as in `retention_lifecycle_tiers`. By default they never are.",
			},
			"parquet_ratio": schema.Float64Attribute{
				Optional: true,
				MarkdownDescription: "The size of rows in Parquet, divided by their size in Redshift. To measure it, archive one period with `purge = \"none\"`. " +
					"Defaults to 1.",
			},
			"scanned_tb": schema.Float64Attribute{Optional: true, MarkdownDescription: "How many TB of the archive queries read in a month. Defaults to 0."},
			"storage_prices": schema.MapAttribute{
				Optional: true, ElementType: types.Float64Type,
				MarkdownDescription: "The prices of one GB for one month, by tier. Each replaces one of the defaults, which are in US dollars for us-east-1 as of August 2026: " + priceList(list.PerGBMonth) + ".",
			},
			"scan_price": schema.Float64Attribute{
				Optional: true, MarkdownDescription: fmt.Sprintf("The price of one scanned TB. Serverless bills scans as compute instead. Defaults to %v.", list.PerScannedTB),
			},
			"retrieval_prices": schema.MapAttribute{
				Optional: true, ElementType: types.Float64Type,
				MarkdownDescription: "The prices of reading one GB, by storage class. Each replaces one of the defaults: " + priceList(list.PerRetrievedGB) + ". Serverless pays them too.",
			},
			"by_tier": computedList("The tiers that would hold any period today, warmest first.", map[string]schema.Attribute{
				"tier":         computedString("The name of the tier, which is `REDSHIFT`, a storage class or `EXPIRED`."),
				"from":         computedString("The oldest period in the tier."),
				"through":      computedString("The newest period in the tier."),
				"bytes":        computedInt64("The size of those periods in the tier, in bytes."),
				"monthly_cost": computedFloat64("The monthly cost of storing those periods."),
			}),
			"scan_cost": computedFloat64("The monthly cost of scanning `scanned_tb`."),
			"retrieval_cost": computedFloat64("The monthly fees of S3 for reading `scanned_tb`, spread by size over the tiers that queries can read. " +
				"The real fees are lower if queries skip the old periods."),
			"monthly_cost":   computedFloat64("The monthly cost of all the tiers, the scans and their retrieval fees."),
			"all_hot_cost":   computedFloat64("The monthly cost of keeping every period in Redshift."),
			"monthly_saving": computedFloat64("The result of `all_hot_cost` minus `monthly_cost`. It is negative if the proposal costs more."),
		},
		Blocks: map[string]schema.Block{"tier": schema.ListNestedBlock{
			MarkdownDescription: "One move to a colder storage class, as in `retention_lifecycle_tiers`.",
			NestedObject: schema.NestedBlockObject{Attributes: map[string]schema.Attribute{
				"after":         schema.StringAttribute{Required: true, MarkdownDescription: "The age at which files move, such as `3 years`."},
				"storage_class": schema.StringAttribute{Required: true, MarkdownDescription: "The storage class to which files move, such as `GLACIER_IR`."},
			}},
		}},
	}
}

func priceList(prices map[advice.Place]float64) string {
	dearestFirst := slices.SortedFunc(maps.Keys(prices), func(a, b advice.Place) int {
		return cmp.Or(cmp.Compare(prices[b], prices[a]), cmp.Compare(b, a))
	})
	return strings.Join(lists.Map(dearestFirst, func(place advice.Place) string { return fmt.Sprintf("`%s` %v", place, prices[place]) }), ", ")
}

func (costEstimateKind) Parse(p *parser, m *costEstimateModel) advice.Proposal {
	proposal := advice.Proposal{
		Bytes:        map[period.Period]int64{},
		HotFor:       parse(p, path.Root("hot_for"), m.HotFor, period.ParseAge),
		Schedule:     archive.Schedule{Steps: parseSteps(p, m.Tiers), ExpireAfter: parse(p, path.Root("expire_after"), m.ExpireAfter, parseLimit)},
		ParquetRatio: p.amount(path.Root("parquet_ratio"), m.ParquetRatio, 1),
		ScannedTB:    p.amount(path.Root("scanned_tb"), m.ScannedTB, 0),
		Prices:       advice.ListPrices(),
	}
	if !p.unknown && !p.diags.HasError() {
		addError(p.diags, "", proposal.Schedule.Validate())
	}
	proposal.Prices.PerScannedTB = p.amount(path.Root("scan_price"), m.ScanPrice, proposal.Prices.PerScannedTB)
	maps.Copy(proposal.Prices.PerGBMonth, parseAmounts(p, path.Root("storage_prices"), m.StoragePrices, advice.ParsePlace))
	maps.Copy(proposal.Prices.PerRetrievedGB, parseAmounts(p, path.Root("retrieval_prices"), m.RetrievalPrices, advice.ParseScannedPlace))

	grains := map[period.Grain]bool{}
	for each, bytes := range parseAmounts(p, path.Root("bytes_by_period"), m.BytesByPeriod, period.Parse) {
		proposal.Bytes[each] = int64(math.Round(bytes))
		grains[each.Grain()] = true
	}
	if len(grains) > 1 {
		p.refuse(path.Root("bytes_by_period"), "its periods differ in length, and a table has one grain: give only days, months, quarters or years")
	}
	return proposal
}

// parseAmounts reads a map of numbers, and leaves out the null ones.
func parseAmounts[K comparable](p *parser, at path.Path, values types.Map, readKey func(string) (K, error)) map[K]float64 {
	amounts := map[K]float64{}
	if !p.has(values) {
		return amounts
	}
	for text, value := range values.Elements() {
		key, err := readKey(text)
		_, twice := amounts[key]
		switch {
		case err != nil:
			p.refuse(at, "%s", err)
		case twice:
			p.refuse(at, "it has %v twice, in two spellings: remove one", key)
		case p.has(value):
			amounts[key] = p.amount(at.AtMapKey(text), value.(types.Float64), 0)
		}
	}
	return amounts
}

func (costEstimateKind) Read(_ context.Context, data *providerData, proposal advice.Proposal, m *costEstimateModel) error {
	money := func(amount advice.Cents) types.Float64 { return types.Float64Value(float64(amount) / 100) }
	estimate := proposal.EstimateAt(data.now())
	m.ByTier = lists.Map(estimate.Shares, func(s advice.Share) costShareModel {
		return costShareModel{Tier: string(s.Place), From: s.From.String(), Through: s.Through.String(), Bytes: s.Bytes, MonthlyCost: money(s.Cost)}
	})
	m.ScanCost = money(estimate.Scans)
	m.RetrievalCost = money(estimate.Retrievals)
	m.MonthlyCost = money(estimate.Total)
	m.AllHotCost = money(estimate.AllHot)
	m.MonthlySaving = money(estimate.AllHot - estimate.Total)
	return nil
}
