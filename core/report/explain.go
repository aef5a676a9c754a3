package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/archscaler/archscaler/cluster"
	"github.com/archscaler/archscaler/core/plan"
)

// Pod writes where a pod goes, and how each pool stands to it.
func Pod(w io.Writer, a *plan.PodAccount) error {
	var out page
	pod := a.Pod
	out.section("Pod "+pod.String(), nil, [][]string{
		{"Workload", pod.Workload.Kind + " " + pod.Workload.Name},
		{"Requests", describeRequests(pod.Class.Requests)},
		{"Architecture", describeArch(a)},
		{"Plan", describeFate(a)},
	})
	var rows [][]string
	for _, r := range a.Pools {
		rows = append(rows, []string{
			r.Pool.Name, cmp.Or(r.Pool.Offer.InstanceType, "-"), exact(r.Pool.Price.Hourly), exact(r.Score),
			strings.TrimSuffix(r.Standing.String()+": "+r.Why, ": "),
		})
	}
	if !pod.Class.Daemon {
		out.section("A new node from each pool; a lower score is better", []string{"POOL", "TYPE", "USD/H", "SCORE", "VERDICT"}, rows)
	}
	return out.writeTo(w)
}

func exact(usd float64) string { return strconv.FormatFloat(usd, 'f', 4, 64) }

func describeRequests(r cluster.Resources) string {
	text := size(r.MilliCPU, r.Memory)
	if r.Ephemeral > 0 {
		text += fmt.Sprintf(", %d MiB of ephemeral storage", r.Ephemeral>>20)
	}
	for _, other := range r.Other {
		text += fmt.Sprintf(", %d %s", other.Value, other.Name)
	}
	return text
}

func describeArch(a *plan.PodAccount) string {
	class, names := a.Pod.Class, strings.Join(a.Arch.Names(), " or ")
	switch {
	case class.Arch != 0 && class.Arch == class.Selection.Arch:
		return names + ", by its node selector or affinity"
	case class.Arch != 0:
		return names + ", by its images, its annotation or a rule of the config"
	case a.Arch == 0 || class.Daemon:
		return "not stated; planned on any"
	case a.Pod.Node != "":
		return "not stated; keeps " + names + ", which it runs on"
	}
	return "not stated; assumed to be " + names
}

func describeFate(a *plan.PodAccount) string {
	node := a.Pod.Node
	switch {
	case a.Leaves != "" && a.Pod.Class.Daemon:
		return fmt.Sprintf("ends with its node %s (%s)", node, a.Leaves)
	case a.Leaves != "" && a.To == nil:
		return fmt.Sprintf("leaves %s (%s); no room is kept for it", node, a.Leaves)
	case a.Leaves != "":
		return fmt.Sprintf("leaves %s (%s) for %s", node, a.Leaves, describeCompany(a))
	case a.Unplaced != "":
		return "gets no place: " + a.Unplaced
	case a.To != nil:
		return "goes to " + describeCompany(a)
	case node == "":
		return "needs no place"
	case a.Stays.Reason == "":
		return fmt.Sprintf("stays on %s, which is in no managed pool", node)
	}
	return fmt.Sprintf("stays on %s. %s", node, describeStay(a.Stays))
}

func describeCompany(a *plan.PodAccount) string {
	if !a.To.Bought {
		return "free room on " + describePlace(a.To) + ", which is used before anything is bought"
	}
	if a.Neighbours == 0 {
		return describePlace(a.To)
	}
	return describePlace(a.To) + ", with " + count(a.Neighbours, "other pod")
}

func describePlace(to *plan.Place) string {
	if to.Bought {
		return "a new node of " + to.Pool
	}
	return cmp.Or(to.Node, "a booting node of "+to.Pool)
}

// Node writes why a node stays or goes, and what becomes of its pods.
func Node(w io.Writer, a *plan.NodeAccount) error {
	var out page
	out.section("Node "+a.Status.Name, nil, slices.Concat(nodeFacts(a), nodeFate(a)))
	var rows [][]string
	for _, t := range a.Pods {
		note := t.Blocks
		if t.To != nil {
			note = "moves to " + describePlace(t.To)
		}
		rows = append(rows, []string{t.Pod.String(), describeRequests(t.Pod.Class.Requests), cmp.Or(note, "-")})
	}
	out.section("Runs "+count(len(rows), "pod")+", besides daemons", []string{"POD", "REQUESTS", "NOTE"}, rows)
	return out.writeTo(w)
}

func nodeFacts(a *plan.NodeAccount) [][]string {
	rows := [][]string{{"Pool", cmp.Or(a.Status.Pool, "none")}}
	if node := a.Node; node != nil {
		rows = append(rows,
			[]string{"Type", cmp.Or(node.Labels["node.kubernetes.io/instance-type"], "not stated") + ", " + cmp.Or(node.Arch.String(), "architecture not stated")},
			[]string{"Allocatable", size(node.Allocatable.MilliCPU, node.Allocatable.Memory)},
			[]string{"Requested", size(node.Requested.MilliCPU, node.Requested.Memory)})
	}
	if !a.Managed {
		return rows
	}
	rows = append(rows, []string{"State", string(a.Status.State)}, []string{"Price", exact(a.Status.HourlyCost) + " USD/h"})
	if a.Node != nil {
		rows = append(rows, []string{"Utilization", fmt.Sprintf("%.0f%%; underused up to %.0f%%", 100*a.Utilization, 100*a.Threshold)})
	}
	return rows
}

func nodeFate(a *plan.NodeAccount) (rows [][]string) {
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{name, value})
		}
	}
	switch stay := a.Status.Stays; {
	case a.Goes != "":
		add("Goes", string(a.Goes))
		add("Together with", strings.Join(a.With, ", "))
		add("For nodes of", strings.Join(a.ReplacedBy, ", "))
	case stay.Reason != "":
		add("Stays", describeStay(stay))
		add("To save more", meaningOf(stay.Reason).remedy)
	case a.Managed:
		add("Plan", "none for a machine in this state")
	case a.Status.Pool == "":
		add("Stays", "No Machine in the input links it to a pool")
	default:
		add("Stays", "Its pool is not managed")
		add("To save more", "Give the pool bounds; --all-pools shows what would happen.")
	}
	add("Gets", nameWorkloads(a.Arriving))
	return rows
}
