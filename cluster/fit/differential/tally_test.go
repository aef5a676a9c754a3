package differential

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/cluster/fit/internal/scene"
)

// reasons are the scheduler's words for each rule that must have turned a node down.
var reasons = []string{
	"were unschedulable",
	"untolerated taint",
	"didn't match Pod's node affinity/selector",
	"didn't have free ports",
	"Insufficient cpu",
	"Insufficient memory",
	"Insufficient ephemeral-storage",
	"Insufficient example.com/widgets",
	"Insufficient hugepages",
	"Too many pods",
	"had no available disk",
	"ReadWriteOncePod",
	"exceed max volume count",
	"(?:volume|PersistentVolume's) node affinity",
	"didn't find available persistent volumes",
	"had no available volume zone",
	"didn't match pod topology spread constraints[,.]",
	"missing required label",
	"didn't match pod affinity rules",
	"didn't match pod anti-affinity rules",
	"didn't satisfy existing pods anti-affinity rules",
}

// tally counts the scheduler's verdicts by its reason, and by the pod's features.
type tally struct {
	all       outcomes
	features  []string
	byFeature map[string]outcomes
	byReason  map[string]int
}

type outcomes struct{ fit, refused int }

func (o outcomes) total() int { return o.fit + o.refused }

func (o outcomes) plus(p outcomes) outcomes { return outcomes{o.fit + p.fit, o.refused + p.refused} }

func newTally(minor int) *tally {
	return &tally{features: scene.Features(minor), byFeature: map[string]outcomes{}, byReason: map[string]int{}}
}

func (t *tally) add(s scene.Scene, messages map[string]string) {
	for _, probe := range s.Probes {
		var o outcomes
		for _, node := range s.Nodes {
			if strings.Contains(messages[probe.Name], passed(node.Name)) {
				o.fit++
			}
		}
		o.refused = len(s.Nodes) - o.fit
		t.all = t.all.plus(o)
		for _, feature := range probe.Features {
			t.byFeature[feature] = t.byFeature[feature].plus(o)
		}
	}
	for _, reason := range reasons {
		counted := regexp.MustCompile(`[:,] (\d+) [^,]*` + reason)
		for _, message := range messages {
			filters, _, _ := strings.Cut(message, "preemption:")
			for _, match := range counted.FindAllStringSubmatch(filters, -1) {
				nodes, _ := strconv.Atoi(match[1]) // these are digits
				t.byReason[reason] += nodes
			}
		}
	}
}

func (t *tally) unexercised() (missed []string) {
	for _, feature := range t.features {
		if o := t.byFeature[feature]; o.fit == 0 || o.refused == 0 {
			missed = append(missed, feature)
		}
	}
	for _, reason := range reasons {
		if t.byReason[reason] == 0 {
			missed = append(missed, reason)
		}
	}
	return missed
}

func (t *tally) String() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%7s %7s  pods with\n", "fit", "refused")
	for _, feature := range t.features {
		fmt.Fprintf(&out, "%7d %7d  %s\n", t.byFeature[feature].fit, t.byFeature[feature].refused, feature)
	}
	fmt.Fprintf(&out, "%7d %7d  anything\n\n%15s  because\n", t.all.fit, t.all.refused, "refused")
	for _, reason := range reasons {
		fmt.Fprintf(&out, "%15d  %s\n", t.byReason[reason], reason)
	}
	return out.String()
}
