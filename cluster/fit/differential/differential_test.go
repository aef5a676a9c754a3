// Package differential compares the verdicts of package fit with those of the
// real kube-scheduler, on random clusters.
package differential

import (
	"bytes"
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/cluster/fit"
	"github.com/archscaler/archscaler/cluster/fit/internal/scene"
	"github.com/archscaler/archscaler/cluster/source"
)

var (
	scenes = flag.Uint64("scenes", 3, "how many random clusters to compare on")
	seed   = flag.Uint64("seed", 1, "the seed of the first, from which the others count up")
)

const mostShown = 5

func TestVerdictsAreTheSchedulers(t *testing.T) {
	o := newOracle(t)
	live, err := source.Connect(t.Context(), o.Config, "")
	must(t, err)
	c := comparison{t: t, tally: newTally(o.minor), declined: map[string]int{}}
	for c.seed = *seed; c.seed < *seed+*scenes; c.seed++ {
		s := scene.New(c.seed, scene.Size{Nodes: 4 + int(c.seed%3)*8, Probes: 120, Minor: o.minor})
		messages := o.ask(s)
		c.tally.add(s, messages)
		c.compare("the cluster", source.Input{Cluster: live}, s, messages)
		c.compare("files", source.Input{Paths: []string{"-"}, Stdin: o.manifests(s)}, s, messages)
	}
	t.Logf("kube-scheduler 1.%d gave %d verdicts. Of ours, from the cluster and from files, %d agree and %d do not. Not modelled: %v\n%s",
		o.minor, c.tally.all.total(), c.compared-c.against, c.against, c.declined, c.tally)
	if len(c.declined) > 1 {
		t.Error("the scenes hold only one thing that is not modelled: pod affinity that excludes namespaces")
	}
	if missed := c.tally.unexercised(); len(missed) > 0 {
		t.Errorf("never exercised: %q", missed)
	}
}

func (o *oracle) manifests(s scene.Scene) *bytes.Buffer {
	var out bytes.Buffer
	for _, object := range s.Objects {
		kind, err := apiutil.GVKForObject(object, o.Client.Scheme())
		must(o.t, err)
		object.GetObjectKind().SetGroupVersionKind(kind)
		must(o.t, json.NewEncoder(&out).Encode(object))
	}
	return &out
}

type comparison struct {
	t     *testing.T
	seed  uint64
	tally *tally
	// declined counts the verdicts that we give none on, by our reason.
	declined map[string]int

	compared, against, shown int
}

func (c *comparison) compare(from string, input source.Input, s scene.Scene, messages map[string]string) {
	store := cluster.NewStore()
	_, err := source.Load(c.t.Context(), input, store)
	must(c.t, err)
	snapshot := store.Snapshot()
	classes := map[string]*cluster.Class{}
	for pod := range cluster.Pods(snapshot.Pending) {
		classes[pod.Name] = pod.Class
	}
	if len(classes) != len(s.Probes) || len(snapshot.Nodes) != len(s.Nodes) {
		c.t.Fatalf("seed %d: read %d pending pods and %d nodes from %s", c.seed, len(classes), len(snapshot.Nodes), from)
	}
	sim := fit.New(snapshot, snapshot.Nodes)
	for _, probe := range s.Probes {
		class, wrong := classes[probe.Name], map[string]string{}
		if class.Unmodelled != "" {
			c.declined[class.Unmodelled] += len(s.Nodes)
			continue
		}
		c.compared += len(s.Nodes)
		for h, node := range snapshot.Nodes {
			ours := sim.Check(sim.Demand(class), fit.Host(h))
			fits := ours == fit.Fits && class.Volumes.Unresolved == ""
			if fits != strings.Contains(messages[probe.Name], passed(node.Name)) {
				wrong[node.Name] = ours.String()
			}
		}
		if c.against += len(wrong); len(wrong) > 0 && c.shown < mostShown {
			c.shown++
			manifest, err := yaml.Marshal(probe.Pod)
			must(c.t, err)
			c.t.Errorf("seed %d, from %s: our verdicts %v %s\nscheduler: %s\n%s",
				c.seed, from, wrong, class.Volumes.Unresolved, messages[probe.Name], manifest)
		}
	}
}
