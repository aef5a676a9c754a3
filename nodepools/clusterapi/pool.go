package clusterapi

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/nodepools/internal/annotations"
	"github.com/archscaler/archscaler/nodepools/internal/scaling"
	"github.com/archscaler/archscaler/pricing"
)

const gpuTypeKey = "capacity.cluster-autoscaler.kubernetes.io/gpu-type"

// declare returns a family as a pool, or says why it cannot be one.
func (inv *Inventory) declare(f *family) (*nodepools.Declared, error) {
	ref := f.blueprint().InfrastructureRef
	infra, found := inv.infrastructure[f.beside(ref)]
	if !found {
		infra = &infrastructure{}
	}
	bounds, err := annotations.Bounds(f.Annotations, prefix)
	if err = cmp.Or(f.err, err, f.check(infra, bounds)); err != nil {
		return nil, err
	}
	pool := &nodepools.Declared{
		ID:   f.id(),
		Name: f.Name,
		Object: corev1.ObjectReference{
			APIVersion: f.APIVersion, Kind: f.kind, Namespace: f.Namespace, Name: f.Name, UID: f.UID, ResourceVersion: f.ResourceVersion,
		},
		Replicas:   f.replicas(),
		Bounds:     bounds,
		Labels:     f.Labels,
		NodeLabels: syncedLabels(f.Spec.Template.Metadata.Labels),
		Taints:     slices.Clone(f.Spec.Template.Spec.Taints),
		Paused:     f.paused(),
		Rolling:    f.rolling(),
		// An Auto Scaling group picks the instance to end, whatever is annotated.
		GrowOnly:  ref.Kind == awsPoolKind,
		Unsettled: has(f, scaling.LoweredKey) || len(f.those(func(m *machine) bool { return m.held() && m.deleting() })) > 0,
	}
	if f.Spec.Replicas == nil && f.kind != poolKind && bounds.Stock {
		pool.Replicas = bounds.Min // as Cluster API's webhook has it
	}
	if pool.Paused == "" && inv.clusterOf(f.key, f.scalable).Spec.Paused {
		pool.Paused = "its Cluster is paused"
	}
	if !found {
		pool.Problems = append(pool.Problems, fmt.Sprintf("its infrastructureRef, %s %q, was not found", ref.Kind, ref.Name))
	}
	pool.Offer, pool.Spec = inv.launch(f.key, f.scalable)
	f.describeNodes(pool, infra)
	for _, m := range f.members {
		pool.Machines = append(pool.Machines, inv.declareMember(f, m, pool.Offer))
	}
	return pool, nil
}

func (f *family) check(infra *infrastructure, bounds nodepools.Bounds) error {
	switch ref := f.blueprint().InfrastructureRef; {
	case f.replicas() < 0:
		return fmt.Errorf("spec.replicas is %d", f.replicas())
	case infra.err != nil && isAWS(ref.Kind):
		return fmt.Errorf("%s %s: %w", ref.Kind, ref.Name, infra.err)
	case f.kind == poolKind && bounds.Max > 0 && len(f.members) == 0 && infra.Status.MachineKind == "":
		return errors.New("its provider gives it no Machines, so its nodes cannot be told apart")
	}
	return nil
}

func (f *family) describeNodes(pool *nodepools.Declared, infra *infrastructure) {
	annotations.Apply(pool, f.Annotations, prefix)
	pool.Hints.GPUResource = corev1.ResourceName(strings.TrimSpace(f.Annotations[gpuTypeKey]))
	infra.complete(&pool.Hints)
	pool.PlatformLabels = map[string]string{}
	if cmp.Or(pool.NodeLabels[corev1.LabelOSStable], infra.Status.NodeInfo.OperatingSystem) == "windows" {
		pool.Offer.OS, pool.PlatformLabels[corev1.LabelOSStable] = pricing.Windows, "windows"
	}
	if pool.Offer.Spot {
		pool.PlatformLabels[prefix+"interruptible"] = ""
	}
	pool.Fingerprint = fingerprint(f.blueprint(), pool)
}

func (inv *Inventory) declareMember(f *family, m member, offer pricing.Offer) nodepools.Machine {
	declared := m.declared()
	declared.Offer, declared.Outdated = offer, f.outdated(m)
	if declared.Outdated {
		declared.Offer, _ = inv.launch(f.key, m.set)
		declared.Offer.OS = offer.OS
	}
	return declared
}

// syncedLabels returns those of a Machine's labels that Cluster API copies to its Node.
func syncedLabels(all map[string]string) map[string]string {
	synced := maps.Clone(all)
	maps.DeleteFunc(synced, func(key, _ string) bool {
		domain, _, _ := strings.Cut(key, "/")
		within := func(parent string) bool { return strings.HasSuffix("."+domain, "."+parent) }
		return domain != "node-role.kubernetes.io" && !within("node-restriction.kubernetes.io") && !within("node."+Group)
	})
	return synced
}

// fingerprint sums up what shapes a node. It is stored, so its input must not
// change with the layout of a Go type.
func fingerprint(b blueprint, pool *nodepools.Declared) string {
	text := fmt.Appendf(nil, "%q %q %q %q %t %d", b.InfrastructureRef.Name, b.Bootstrap.ConfigRef.Name, b.FailureDomain,
		pool.Offer.InstanceType, pool.Offer.Spot, pool.Spec.DiskMiB)
	return scaling.Fingerprint(text, pool.NodeLabels, pool.Taints)
}
