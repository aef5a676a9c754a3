package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/core/report"
	"github.com/archscaler/archscaler/nodepools"
)

func newExplainCommand() *cobra.Command {
	var in input
	subjects := map[string]func(loaded, io.Writer, string) error{
		"pod": loaded.explainPod, "node": loaded.explainNode, "pool": loaded.explainPool,
	}
	cmd := &cobra.Command{
		Use:   "explain pod|node|pool NAME",
		Short: "Say why the plan does what it does with a pod, a node or a pool",
		Long: "Explain makes the same plan as plan does, and accounts for one object in it.\n" +
			"A pod is NAMESPACE/NAME or NAME, and a workload's name stands for one of its pods.",
		Example: `  archscaler explain pod apps/curl -f examples/one-arm-pod
  archscaler explain node ip-10-0-1-7.ec2.internal
  archscaler explain pool batch-arm64 -f examples/one-arm-pod`,
		Args:      cobra.ExactArgs(2),
		ValidArgs: []string{"pod", "node", "pool"},
		RunE: func(cmd *cobra.Command, args []string) error {
			explain := subjects[args[0]]
			if explain == nil {
				return fmt.Errorf("cannot explain a %q, only a pod, a node or a pool", args[0])
			}
			l, err := in.load(cmd)
			if err != nil {
				return err
			}
			// What was left out of the input may be the very thing that is asked about.
			printWarnings(cmd, slices.Concat(l.summary.Warnings, l.snapshot.Warnings))
			return explain(l, cmd.OutOrStdout(), args[1])
		},
	}
	in.addFlags(cmd.Flags())
	return cmd
}

func (l loaded) explainPod(w io.Writer, name string) error {
	pods := l.snapshot.FindPods(name)
	switch {
	case len(pods) == 0:
		return fmt.Errorf("the input has no pod or workload %q", name)
	case slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return pod.Namespace != pods[0].Namespace }):
		return fmt.Errorf("%q is in several namespaces: give one, as in %s/%s", name, pods[0].Namespace, name)
	}
	return report.Pod(w, plan.ExplainPod(l.snapshot, l.config, l.now, pods[0], l.options...))
}

func (l loaded) explainNode(w io.Writer, name string) error {
	account := plan.ExplainNode(l.snapshot, l.config, l.now, name, l.options...)
	if account == nil {
		return fmt.Errorf("the input has no node %q, and no pool has a machine of that name", name)
	}
	return report.Node(w, account)
}

// explainPool covers every pool of the name, since two APIs may each have one.
func (l loaded) explainPool(w io.Writer, name string) error {
	pools := slices.DeleteFunc(slices.Clone(l.snapshot.Pools), func(d *nodepools.Declared) bool {
		return !strings.HasSuffix("/"+string(d.ID), "/"+name)
	})
	if len(pools) == 0 {
		return fmt.Errorf("the input has no pool %q; `archscaler prices` lists its pools", name)
	}
	for _, pool := range pools {
		if err := report.Pool(w, plan.ExplainPool(l.snapshot, l.config, l.now, pool, l.options...)); err != nil {
			return err
		}
	}
	return nil
}
