// Package prices keeps the planner's catalog current: prices fetched from the
// cloud come first, then those of a price file, then the built-in rate card.
package prices

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/pricing"
)

// ConfigMapName is the ConfigMap whose one key, of any name, holds a price file.
const ConfigMapName = "archscaler-prices"

// Fetcher asks a cloud for prices. Beside an error, it returns what it did get.
type Fetcher func(context.Context, []pricing.Offer, pricing.AWSOptions) (pricing.Sheet, error)

// Sources say where prices may come from. The zero value has only the ConfigMap.
type Sources struct {
	// File, if set, is read once, in place of the ConfigMap.
	File  string
	Fetch Fetcher
}

// Tracker follows the sources. It is not safe for concurrent use.
type Tracker struct {
	file      string
	configMap *corev1.ConfigMap
	filed     pricing.Sheet
	fileFault error

	cloud   cloud
	catalog *pricing.Catalog
}

// NewTracker fails on a bad file. It contacts nobody.
func NewTracker(sources Sources) (*Tracker, error) {
	t := &Tracker{file: sources.File, cloud: cloud{fetch: sources.Fetch}}
	if t.file != "" {
		f, err := os.Open(t.file)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		if t.filed, err = pricing.ReadSheet(f); err != nil {
			return nil, fmt.Errorf("%s: %w", t.file, err)
		}
	}
	t.rebuild()
	return t, nil
}

// Update takes in a finished fetch and an edited ConfigMap, and reports whether
// the catalog or the warnings may have changed. It never waits: a fetch that is
// due runs in the background, until ctx ends.
func (t *Tracker) Update(ctx context.Context, snapshot *cluster.Snapshot, opts pricing.AWSOptions, now time.Time) (changed bool) {
	changed = t.cloud.update(ctx, snapshot.Pools, opts, now)
	if configMap := snapshot.ConfigMaps[ConfigMapName]; t.file == "" && configMap != t.configMap {
		t.configMap, changed = configMap, true
		var sheet pricing.Sheet
		if sheet, t.fileFault = sheetOf(configMap); t.fileFault == nil {
			t.filed = sheet
		}
	}
	if changed {
		t.rebuild()
	}
	return changed
}

// Await waits for the fetch that is running, if one is, and takes it in.
func (t *Tracker) Await(now time.Time) {
	if t.cloud.running != nil {
		t.cloud.finish(<-t.cloud.running, now)
		t.rebuild()
	}
}

func (t *Tracker) rebuild() {
	sheet := t.Sheet()
	t.catalog = pricing.Builtin().With(sheet.Shapes, sheet.Prices)
}

// Catalog returns the last good prices.
func (t *Tracker) Catalog() *pricing.Catalog { return t.catalog }

// Sheet returns all in the catalog that is not built in.
func (t *Tracker) Sheet() pricing.Sheet { return t.cloud.sheet.Over(t.filed) }

// Warnings say what is wrong with the latest fetch and the latest ConfigMap.
func (t *Tracker) Warnings() (warnings []string) {
	if t.fileFault != nil {
		warnings = append(warnings, fmt.Sprintf("prices: this version of ConfigMap %s is passed over: %v", ConfigMapName, t.fileFault))
	}
	if t.cloud.fault != nil {
		for line := range strings.SplitSeq(t.cloud.fault.Error(), "\n") {
			warnings = append(warnings, "prices: "+line)
		}
	}
	return warnings
}

func sheetOf(configMap *corev1.ConfigMap) (pricing.Sheet, error) {
	if configMap == nil {
		return pricing.Sheet{}, nil
	}
	files := slices.Collect(maps.Values(configMap.Data))
	// kubectl puts a file that is not UTF-8 here.
	for _, data := range configMap.BinaryData {
		files = append(files, string(data))
	}
	if len(files) != 1 {
		return pricing.Sheet{}, fmt.Errorf("it must have one key, not %d", len(files))
	}
	return pricing.ReadSheet(strings.NewReader(files[0]))
}
