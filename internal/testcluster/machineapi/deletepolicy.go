package machineapi

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
)

// Annotations that put a machine first in line for deletion, when not empty.
const (
	DeleteAnnotation    = "machine.openshift.io/delete-machine"
	oldDeleteAnnotation = "machine.openshift.io/cluster-api-delete-machine"
)

// deleteScore ranks a machine for deletion under a policy. The highest goes first.
func deleteScore(policy machinev1.MachineSetDeletePolicy, m *machinev1.Machine, now time.Time) float64 {
	doomed := m.Annotations[DeleteAnnotation] != "" || m.Annotations[oldDeleteAnnotation] != "" ||
		m.Status.ErrorReason != nil || m.Status.ErrorMessage != nil
	const tenDays = 240 * time.Hour
	age := 50 * (1 - math.Exp(-float64(max(0, now.Sub(m.CreationTimestamp.Time)))/float64(tenDays)))

	switch byAge := policy == machinev1.OldestMachineSetDeletePolicy || policy == machinev1.NewestMachineSetDeletePolicy; {
	case byAge && doomed:
		return 100
	case policy == machinev1.OldestMachineSetDeletePolicy:
		return age
	case policy == machinev1.NewestMachineSetDeletePolicy:
		return 100 - age
	case doomed:
		return 50
	case m.Status.NodeRef == nil:
		return 40
	}
	return 20
}

// victims picks n machines to delete. Ties fall at random, so nothing can come to rely on them.
func victims(policy machinev1.MachineSetDeletePolicy, machines []*machinev1.Machine, n int, now time.Time) []*machinev1.Machine {
	ranked := slices.Clone(machines)
	rand.Shuffle(len(ranked), func(i, j int) { ranked[i], ranked[j] = ranked[j], ranked[i] })
	slices.SortStableFunc(ranked, func(a, b *machinev1.Machine) int {
		return cmp.Compare(deleteScore(policy, b, now), deleteScore(policy, a, now))
	})
	return ranked[:n]
}
