package provider

import (
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"terraform-provider-retention/internal/bucket"
	"terraform-provider-retention/internal/finding"
	"terraform-provider-retention/internal/period"
	"terraform-provider-retention/internal/rds"
	"terraform-provider-retention/internal/tier"
)

// idInFolder is the id of something in a client's folder. It is not known unless the folder is.
func idInFolder(folder bucket.Location, name string) resourceID {
	if folder == (bucket.Location{}) {
		return resourceID{}
	}
	return resourceID{warehouse: inS3, name: strings.TrimPrefix(folder.String(), inS3+"/") + name}
}

// folderOfID undoes idInFolder, for an id's name that has nothing after the folder.
func folderOfID(name string) (bucket.Location, error) {
	return rds.ParseFolder(resourceID{inS3, name}.String())
}

func parseClientReference(p *parser, value types.String) bucket.Location {
	return parse(p, path.Root("database_archive"), value, rds.ParseFolder)
}

// withoutWarehouse words the common attributes for a resource that is declared in S3.
func withoutWarehouse(id string, attributes map[string]schema.Attribute) map[string]schema.Attribute {
	attributes["id"] = schema.StringAttribute{Computed: true, MarkdownDescription: id + " It is known at plan, and is also the import id."}
	attributes["warehouse"] = schema.StringAttribute{Computed: true, MarkdownDescription: "Always null: this resource needs no warehouse."}
	return attributes
}

// databaseArchive gives a client's archive as this run has planned it or, if it has not, as S3 has it.
func (s *site) databaseArchive(ctx context.Context, folder bucket.Location) (rds.Archive, error) {
	s.mu.Lock()
	client, planned := s.clients[folder]
	s.mu.Unlock()
	switch {
	case client != nil:
		return *client, nil
	case planned:
		return rds.Archive{}, errUnknown
	}
	found, err := s.rds.FindArchive(ctx, folder)
	if errors.Is(err, bucket.ErrNotFound) {
		err = finding.Blame("database_archive", "nothing is declared in %s: refer to the id of a retention_database_archive", folder)
	}
	return found, err
}

// plannedDay undoes dayOf.
func plannedDay(day types.String) (planned period.Period, err error) {
	err = planned.UnmarshalText([]byte(day.ValueString()))
	return planned, err
}

func loadDatabaseTiers(ctx context.Context, s *site, name string, set func(string, any)) (tier.Ladder, error) {
	folder, err := folderOfID(name)
	if err != nil {
		return tier.Ladder{}, err
	}
	set("database_archive", folder.String())
	set("age_from", ageFromData)
	return s.rds.FindTiers(ctx, folder)
}

func (m *lifecycleTiersModel) databaseBounds(ctx context.Context, s *site, spec tiersSpec) (rds.Archive, tier.Cutoffs, error) {
	client, err := s.databaseArchive(ctx, spec.client)
	if err != nil {
		return client, tier.Cutoffs{}, err
	}
	cutoffs, err := m.cutoffs(s, plannedDay)
	return client, cutoffs, err
}

func inspectDatabaseTiers(ctx context.Context, s *site, spec tiersSpec, m *lifecycleTiersModel) (finding.Report, error) {
	client, cutoffs, err := m.databaseBounds(ctx, s, spec)
	if err != nil {
		return finding.Report{}, err
	}
	return s.rds.InspectTiers(ctx, client, spec.Ladder, cutoffs)
}

func applyDatabaseTiers(ctx context.Context, s *site, spec tiersSpec, m *lifecycleTiersModel) error {
	client, cutoffs, err := m.databaseBounds(ctx, s, spec)
	if err != nil {
		return err
	}
	return s.rds.ApplyTiers(ctx, client, spec.Ladder, cutoffs)
}
