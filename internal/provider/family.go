package provider

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/redshift"
	"terraform-provider-retention/internal/sqlname"
)

var (
	_ related[externalTableModel, redshift.Table, *warehouseSite] = externalTableKind{}
	_ related[policyModel, redshift.Policy, *warehouseSite]       = policyKind{}
	_ related[partitionModel, partitionSpec, *warehouseSite]      = partitionKind{}
)

type boundTable = bound[externalTableModel, redshift.Table, *warehouseSite]

func (externalTableKind) PlanFamily(_ context.Context, p *providerData, b *boundTable, prior boundTable, _ bool) (bool, error) {
	planned := linkedTableOf(b.spec)
	was := linkedTableOf(prior.spec)
	timeFrom := b.model.Source.Attributes()["time_from"]
	hasLink := timeFrom != nil && !timeFrom.IsNull()
	if hasLink && (planned.source != was.source || planned.link.Parent != was.link.Parent || !maps.Equal(planned.link.On, was.link.On)) {
		isUnknown := !b.located || planned.source == sqlname.Relation{} || planned.link.IsZero()
		if err := p.unknownFamilies.planChild(isUnknown); err != nil {
			return false, err
		}
		planned.applied = make(chan struct{})
	}
	if !b.located {
		return false, nil
	}
	return false, b.site.families.planTable(b.spec.Name, planned, p.applying.Load())
}

func linkedTableOf(t redshift.Table) linkedTable {
	if t.Source == nil {
		return linkedTable{}
	}
	return linkedTable{source: t.Source.Table, link: t.Source.TimeFrom}
}

func (policyKind) PlanFamily(ctx context.Context, p *providerData, b *bound[policyModel, redshift.Policy, *warehouseSite], prior bound[policyModel, redshift.Policy, *warehouseSite], settled bool) (bool, error) {
	if settled {
		b.model.JoiningTables = prior.model.JoiningTables
		return false, nil
	}
	return b.model.planJoining(ctx, p, b.site, b.spec, b.known)
}

func (partitionKind) PlanFamily(ctx context.Context, p *providerData, b *bound[partitionModel, partitionSpec, *warehouseSite], prior bound[partitionModel, partitionSpec, *warehouseSite], settled bool) (bool, error) {
	switch {
	case settled:
		b.model.JoiningTables = prior.model.JoiningTables
	case b.model.Period.IsNull():
		b.model.JoiningTables = types.ListNull(types.StringType)
	default:
		return b.model.planJoining(ctx, p, b.site, b.spec.policy, b.known)
	}
	return false, nil
}

// planJoining takes a nil site for a warehouse or an external table that is not known yet.
func (m *archiving) planJoining(ctx context.Context, p *providerData, s *warehouseSite, policy redshift.Policy, isKnown bool) (isJoined bool, err error) {
	m.JoiningTables = types.ListNull(types.StringType)
	planned := plannedPolicy{table: policy.Table, purges: policy.Purge != redshift.PurgeNone && !policy.Suspended}
	if planned.purges {
		if err := p.unknownFamilies.planPolicy(s == nil || s.hasUnknownSource(policy.Table)); err != nil {
			return false, err
		}
	}
	if s == nil {
		return false, nil
	}
	// A plan with unknown values calls AWS only if it cannot otherwise tell the policy's table.
	if s.isOnline() && (isKnown && !s.isUnknown(policy.Table) || !s.families.has(policy.Table)) {
		// The inspection that follows reports a failure of this read.
		if declared, err := s.engine.Archives(ctx); err == nil {
			s.families.setDeclared(declared)
		}
	}
	if planned.purges {
		time.Sleep(siblingGrace)
	}
	joining, err := s.families.planPolicy(planned)
	if len(joining) > 0 {
		m.JoiningTables = listOf(joining)
	}
	return len(joining) > 0, err
}

func (m *archiving) forgetJoining() { m.JoiningTables = types.ListNull(types.StringType) }

func (p *plannedObjects) hasUnknownSource(table sqlname.Relation) bool {
	p.families.mu.Lock()
	defer p.families.mu.Unlock()
	planned, isPlanned := p.families.tables[table]
	return isPlanned && planned.source == sqlname.Relation{}
}

// awaitJoining returns once each table that the plan joins to the policy's is declared with its link.
func (m *archiving) awaitJoining(ctx context.Context, s *warehouseSite) error {
	for _, name := range m.JoiningTables.Elements() {
		source := name.(types.String).ValueString()
		planned := s.families.find(source)
		select {
		case <-planned.applied:
		case <-time.After(joiningWait):
		case <-ctx.Done():
			return ctx.Err()
		}
		declared, err := s.engine.Archives(ctx)
		if err != nil {
			return err
		}
		isAsPlanned := func(t redshift.Table) bool {
			return t.Source.Table == planned.source && reflect.DeepEqual(t.Source.TimeFrom, planned.link)
		}
		if !slices.ContainsFunc(declared, isAsPlanned) {
			return fmt.Errorf("no row was archived, because the external table of %s, which is of the same family, was not applied: see its error, and apply again", source)
		}
	}
	return nil
}
