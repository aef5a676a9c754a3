package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/archscaler/archscaler/arch/image"
	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/prices"
	"github.com/archscaler/archscaler/nodepools/clusterapi"
	"github.com/archscaler/archscaler/nodepools/machineapi"
)

// input holds the flags of the commands that read a cluster once, from files or live.
type input struct {
	poolConnection
	paths      []string
	configFile string
	now        string
	allPools   bool
	prices     prices.Sources
	aws        bool
	inspection inspection
	// poolsOnly is for a command that has no use for pods' architectures.
	poolsOnly bool
	// tee, if set, is also given every object that is read.
	tee source.Sink
}

// loaded is what a plan is made from.
type loaded struct {
	store    *cluster.Store
	snapshot *cluster.Snapshot
	summary  source.Summary
	config   config.Config
	now      time.Time
	options  []plan.Option
	prices   *prices.Tracker
	resolver *image.Resolver
}

func (in *input) addFlags(flags *pflag.FlagSet) {
	in.poolConnection.addFlags(flags)
	flags.StringArrayVarP(&in.paths, "filename", "f", nil, "a file, folder or archive to read, or - for standard input; with --kubeconfig, it is laid over that cluster")
	flags.StringVar(&in.configFile, "config", "", "read the config from this `file`, not from the ConfigMap")
	flags.StringVar(&in.now, "now", "", "plan as of this RFC 3339 `time`")
	flags.BoolVar(&in.allPools, "all-pools", false, "plan as if every pool were managed")
	addPriceFlags(flags, &in.prices)
	flags.BoolVar(&in.aws, "aws", false, "ask AWS for prices, as pricing.aws.enabled does")
	if !in.poolsOnly {
		in.inspection.addFlags(flags)
	}
}

func (in *input) load(cmd *cobra.Command) (loaded, error) {
	l, err := in.read(cmd)
	if err != nil {
		return l, err
	}
	return in.configure(cmd, l)
}

func (in *input) read(cmd *cobra.Command) (l loaded, err error) {
	if in.now != "" {
		if l.now, err = time.Parse(time.RFC3339, in.now); err != nil {
			return l, fmt.Errorf("--now: %q is not a time such as 2026-01-31T12:00:00Z", in.now)
		}
	}
	if in.configFile != "" {
		if l.config, err = readConfig(in.configFile); err != nil {
			return l, err
		}
	}
	store := cluster.NewStore(machineapi.NewInventory(), clusterapi.NewInventory(in.clusterAPI.ClusterName))
	if l.summary, err = in.readCluster(cmd, store); err != nil {
		return l, err
	}
	l.store, l.snapshot = store, store.Snapshot()
	if in.configFile == "" {
		if l.config, err = config.Of(l.snapshot.ConfigMaps[config.ConfigMapName]); err != nil {
			return l, fmt.Errorf("ConfigMap %s: %w", config.ConfigMapName, err)
		}
	}
	l.now = cmp.Or(l.now, l.summary.Taken, time.Now())
	return l, nil
}

// configure adds all that depends on the config.
func (in *input) configure(cmd *cobra.Command, l loaded) (loaded, error) {
	if err := in.judgeImages(cmd, l.store, &l); err != nil {
		return l, err
	}
	if in.allPools {
		l.options = append(l.options, plan.WithAllPools())
	}
	err := in.loadPrices(cmd.Context(), &l)
	return l, err
}

func (in *input) readCluster(cmd *cobra.Command, store *cluster.Store) (source.Summary, error) {
	from := source.Input{Paths: in.paths, Stdin: cmd.InOrStdin(), Namespace: in.namespace, ClusterAPI: in.clusterAPI}
	if in.live() {
		var err error
		if from.Cluster, err = in.connect(cmd.Context()); err != nil {
			return source.Summary{}, err
		}
	}
	progress := newProgress(cmd)
	defer progress.end()
	from.Progress = progress.objectsRead
	sink := source.Tee{store}
	if in.tee != nil {
		sink = append(sink, in.tee)
	}
	summary, err := source.Load(cmd.Context(), from, sink)
	if summary.WholeCluster {
		store.MarkComplete()
	}
	return summary, err
}

// live is false for files alone, whatever the environment says.
func (in *input) live() bool {
	return in.kubeconfig != "" || in.managementKubeconfig != "" || len(in.paths) == 0
}

// configIsFromFiles reports whether the config is a ConfigMap among files alone.
// That may be someone else's, and so is no consent to contact anyone.
func (in *input) configIsFromFiles() bool { return in.configFile == "" && !in.live() }

func readConfig(path string) (config.Config, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return config.Config{}, err
	}
	parsed, err := config.Parse(text)
	if err != nil {
		return parsed, fmt.Errorf("%s: %w", path, err)
	}
	return parsed, nil
}

// plan puts what was amiss in the input among the plan's warnings.
func (l loaded) plan() *plan.Plan {
	p := plan.Make(l.snapshot, l.config, l.now, l.options...)
	p.Warnings = append(append([]string{}, l.summary.Warnings...), p.Warnings...)
	p.Input = inputOf(l.summary, l.snapshot.Pending)
	return p
}

func inputOf(s source.Summary, pending []cluster.Group) plan.Input {
	in := plan.Input{
		Read: s.Read, PassedOver: s.PassedOver, Duplicates: s.Duplicates, FilesPassedOver: s.FilesPassedOver,
		PodsAdded: s.PodsAdded, PodsRemoved: s.PodsRemoved,
	}
	var requests cluster.Resources
	for _, group := range pending {
		in.Pending.Pods += len(group.Pods)
		requests.Add(group.Class.Requests, len(group.Pods))
	}
	in.Pending.MilliCPU, in.Pending.Memory = requests.MilliCPU, requests.Memory
	return in
}
