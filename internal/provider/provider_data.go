package provider

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// clockSkew is how far ahead of this machine the clock behind plantimestamp() may run.
const clockSkew = 5 * time.Minute

// errUnknown means that the answer depends on a value that is known only after apply.
var errUnknown = errors.New("part of the configuration is not known until apply")

// site is where a resource is declared: a *warehouseSite or the *databaseSite.
type site interface {
	// isOnline is false while the settings that reach the site are unknown.
	isOnline() bool
}

// providerData is a configured provider. Terraform configures one anew for each plan and each apply.
// Resources have a nil one while the provider is not configured.
type providerData struct {
	warehouses map[string]*warehouseSite
	// namesUnknown is set if there may be more warehouses, whose names are not known until apply.
	namesUnknown bool
	databases    *databaseSite
	asOf         time.Time
	asOfUnknown  bool

	tracker         tracker
	transfers       *transfers
	holdOrder       holdOrder
	unknownFamilies unknownFamilies
	// applying is set by the first change. Terraform plans each resource again just before it applies it.
	applying atomic.Bool
}

func (d *providerData) now() time.Time {
	if d.asOf.IsZero() {
		return time.Now()
	}
	return d.asOf
}

// warehouse finds a warehouse by name, or the only one if name is empty.
func (d *providerData) warehouse(name string) (*warehouseSite, error) {
	if d == nil {
		return nil, errUnknown
	}
	names := slices.Sorted(maps.Keys(d.warehouses))
	switch {
	case d.warehouses[name] != nil:
		return d.warehouses[name], nil
	case d.namesUnknown:
		return nil, errUnknown
	case len(names) == 0:
		return nil, errors.New("the provider has no warehouse block: add one")
	case name == "" && len(names) == 1:
		return d.warehouses[names[0]], nil
	case name == "":
		return nil, fmt.Errorf("the provider has several warehouses: set warehouse to one of %s", strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("the provider has no warehouse named %q: choose one of %s, or add a block for it", name, strings.Join(names, ", "))
}
