// Package advisor keeps the gRPC expander's terms in step with a cluster's
// pools, config and prices.
package advisor

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/prices"
	"github.com/archscaler/archscaler/expander/grpcserver"
	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

const pollInterval = time.Second

type advisor struct {
	store  *cluster.Store
	watch  *source.Watch
	prices *prices.Tracker
	log    *slog.Logger

	seen *cluster.Snapshot
	// config is the last good version, or nil, and settings go with it.
	config   *config.Config
	settings nodepools.Settings
	faults   []string
	warned   []string
	terms    atomic.Pointer[grpcserver.Terms]
}

// Follow watches the pools and ConfigMaps until ctx ends. It returns once they
// are read, with a function that gives the latest terms. clusterName selects
// among Cluster API's pools, and may be empty.
func Follow(ctx context.Context, live *source.Cluster, clusterName string, tracker *prices.Tracker, log *slog.Logger) (terms func() *grpcserver.Terms, err error) {
	a := &advisor{store: cluster.NewStore(machineapi.NewInventory(), clusterapi.NewInventory(clusterName)), prices: tracker, log: log}
	if a.watch, err = live.OnlyPools().Watch(ctx, a.store); err != nil {
		return nil, fmt.Errorf("watch the cluster: %w", err)
	}
	a.refresh(ctx)
	go func() {
		for tick := time.Tick(pollInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-tick:
				a.refresh(ctx)
			}
		}
	}()
	return a.terms.Load, nil
}

func (a *advisor) refresh(ctx context.Context) {
	if snapshot := a.store.Snapshot(); snapshot != a.seen {
		a.seen, a.faults = snapshot, slices.Clone(snapshot.Warnings)
		a.readConfig()
	}
	if cfg := a.config; cfg != nil {
		a.prices.Update(ctx, a.seen, cfg.Pricing.AWS, time.Now())
		a.terms.Store(&grpcserver.Terms{Pools: a.seen.Pools, Settings: a.settings, Catalog: a.prices.Catalog(), Expander: cfg.Expander, Arch: cfg.Arch})
	}
	warnings := slices.Concat(a.faults, a.prices.Warnings())
	if err := a.watch.Err(); err != nil {
		warnings = append(warnings, "cannot follow the cluster: "+err.Error())
	}
	for _, warning := range warnings {
		if !slices.Contains(a.warned, warning) {
			a.log.Warn(warning)
		}
	}
	a.warned = warnings
}

func (a *advisor) readConfig() {
	if parsed, err := config.Of(a.seen.ConfigMaps[config.ConfigMapName]); err != nil {
		a.faults = append(a.faults, fmt.Sprintf("ConfigMap %s is invalid, so the last good version stays: %v", config.ConfigMapName, err))
	} else {
		a.config, a.settings = &parsed, parsed.PoolSettings()
	}
	a.settings.Priorities = nodepools.Priorities{}
	if stored := a.seen.ConfigMaps[nodepools.PrioritiesConfigMap]; stored != nil {
		var err error
		if a.settings.Priorities, err = nodepools.ParsePriorities(stored.Data[nodepools.PrioritiesKey]); err != nil {
			a.faults = append(a.faults, fmt.Sprintf("ConfigMap %s is passed over: %v", nodepools.PrioritiesConfigMap, err))
		}
	}
}
