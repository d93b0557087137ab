package rewrite

import (
	"fmt"
	"slices"

	"terraform-provider-retention/internal/phrase"
	"terraform-provider-retention/internal/redshiftsql"
)

// Obstacle is why a method would not leave a table as it was. The zero value is none.
type Obstacle struct {
	// Reason is a clause about the table, such as "it is in datashare sales". Remedy is an imperative.
	Reason, Remedy string
}

// Exists reports whether there is an obstacle.
func (o Obstacle) Exists() bool { return o != Obstacle{} }

func (o Obstacle) String() string { return o.Reason + ". " + o.Remedy }

func obstacle(remedy, reason string, args ...any) Obstacle {
	return Obstacle{Reason: fmt.Sprintf(reason, args...), Remedy: remedy}
}

// maxKeys leaves room in a batch for the constraints that can be added only once the old table has gone.
const maxKeys = 6

// DropObstacle says why the table could not be dropped without CASCADE.
func (t Table) DropObstacle() Obstacle {
	views, referrers := t.related(redshiftsql.FactBoundView), t.related(redshiftsql.FactReferringTable)
	switch {
	case len(t.materializedViews) > 0:
		return obstacle("Drop the materialized view first", "materialized view %s reads it", phrase.Brief(t.materializedViews))
	case len(views) > 0:
		return obstacle("Recreate the view WITH NO SCHEMA BINDING", "view %s is bound to it", phrase.Brief(views))
	case len(referrers) > 0:
		return obstacle("Drop that constraint", "a foreign key of %s refers to it", phrase.Brief(referrers))
	}
	return Obstacle{}
}

// SwapObstacle says why a new table could not take this one's place.
func (t Table) SwapObstacle() Obstacle {
	identities, shares := t.definition.names(redshiftsql.FactIdentity), t.shares.names(redshiftsql.FactShared)
	switch {
	case !t.superuser:
		return obstacle("Connect as a superuser", "user %s is not a superuser, and cannot see all the grants and policies that a new table must get", t.user)
	case t.DropObstacle().Exists():
		return t.DropObstacle()
	case len(identities) > 0:
		return obstacle("Make it a plain column", "identity column %s would start counting again in a new table", identities[0])
	case t.protection() != "":
		return obstacle("Detach its policies", "a new table would not have its %s", t.protection())
	case len(shares) > 0:
		return obstacle("Share a late-binding view of it instead", "a new table would not have its place in datashare %s", phrase.Brief(shares))
	case len(t.definition.of(redshiftsql.FactKey)) > maxKeys:
		return obstacle("Drop some of them", "it has more than %d keys, which do not fit one transaction", maxKeys)
	}
	return t.exposure()
}

// exposure refuses a copy that a datashare would hand to consumers who cannot read the table itself.
func (t Table) exposure() Obstacle {
	for _, share := range t.shares.names(redshiftsql.FactSharesNew) {
		if !slices.Contains(t.shares.names(redshiftsql.FactShared), share) {
			return obstacle("Set INCLUDENEW = FALSE for the schema", "datashare %s would take in a copy of it", share)
		}
	}
	return Obstacle{}
}

func (t Table) related(kind redshiftsql.FactKind) (names []redshiftsql.Relation) {
	for _, row := range t.definition.of(kind) {
		names = append(names, relation(row.name, row.detail))
	}
	return names
}

func (t Table) protection() redshiftsql.FactKind {
	for _, policies := range t.policies {
		if len(policies.rows) > 0 {
			return policies.rows[0].kind
		}
	}
	return ""
}
