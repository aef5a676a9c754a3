package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// Volumes is what a pod's volumes demand of its node.
type Volumes struct {
	// Selections must all match.
	Selections []Selection
	// Unresolved says why a claim's demands are unknown, or is empty. In a whole
	// cluster, no node can run the pod until that changes.
	Unresolved string
	// Disks are the inline volumes, and the claims that other pods name too.
	Disks []Disk

	// attachments are those of all other claims.
	attachments Resources
	// key stays the same as other pods come to share a claim.
	key string
}

// claim is a pod's use of a PersistentVolumeClaim.
type claim struct {
	name string
	// template is that of an ephemeral volume, whose claim may not exist yet.
	template *corev1.PersistentVolumeClaimSpec
}

func claimsOf(pod *corev1.Pod) []claim {
	var claims []claim
	for i := range pod.Spec.Volumes {
		var c claim
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil:
			c.name = volume.PersistentVolumeClaim.ClaimName
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			c = claim{ephemeral.VolumeClaimName(pod, volume), &volume.Ephemeral.VolumeClaimTemplate.Spec}
		default:
			continue
		}
		if !slices.ContainsFunc(claims, func(other claim) bool { return other.name == c.name }) {
			claims = append(claims, c)
		}
	}
	return claims
}

func sameClaims(a, b []claim) bool {
	return slices.EqualFunc(a, b, func(c, d claim) bool { return c.name == d.name })
}

// storage holds the objects that claims resolve through.
type storage struct {
	claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes map[string]*storagev1.StorageClass
	// users counts the stored pods that name each claim.
	users map[types.NamespacedName]int
}

// count adds a pod to its claims' users, or with -1 takes it out. It reports
// whether some claim began or ceased to be shared.
func (s storage) count(pod *Pod, delta int) (changed bool) {
	for _, c := range pod.claims {
		name := types.NamespacedName{Namespace: pod.Namespace, Name: c.name}
		before, after := s.users[name], s.users[name]+delta
		set(s.users, name, after, after > 0)
		changed = changed || (before > 1) != (after > 1)
	}
	return changed
}

func (s storage) resolve(pod *Pod) Volumes {
	v := Volumes{Disks: slices.Clip(pod.disks)}
	if len(pod.claims) == 0 {
		return v
	}
	var all Resources
	for _, c := range pod.claims {
		name := types.NamespacedName{Namespace: pod.Namespace, Name: c.name}
		pvc := s.claims[name]
		if pvc == nil && c.template != nil {
			pvc = &corev1.PersistentVolumeClaim{Spec: *c.template}
		}
		if problem := s.place(&v, pvc); problem != "" {
			v.Unresolved = cmp.Or(v.Unresolved, fmt.Sprintf("its claim %q %s", c.name, problem))
		}
		if pvc == nil {
			continue
		}
		disk := s.diskOf(name, pvc)
		if disk.Attachment != "" {
			all.addOther(disk.Attachment, 1)
		}
		switch {
		case s.users[name] > 1 && (disk.Attachment != "" || disk.Access != Shared):
			v.Disks = append(v.Disks, disk)
		case disk.Attachment != "":
			v.attachments.addOther(disk.Attachment, 1)
		}
	}
	var f fingerprint
	f.text(v.Unresolved)
	f.resources(all)
	for _, selection := range v.Selections {
		f.text(selection.Key)
	}
	v.key = string(f)
	return v
}

func (s storage) diskOf(name types.NamespacedName, pvc *corev1.PersistentVolumeClaim) Disk {
	disk, driver := Disk{ID: "claim:" + name.String()}, ""
	if slices.Contains(pvc.Spec.AccessModes, corev1.ReadWriteOncePod) {
		disk.Access = AloneInCluster
	}
	if pv := s.volumes[pvc.Spec.VolumeName]; pv != nil {
		driver = driverOf(pv)
	} else if class := s.classes[volumehelper.GetPersistentVolumeClaimClass(pvc)]; class != nil {
		driver = cmp.Or(successors[class.Provisioner], class.Provisioner)
	}
	if driver != "" {
		disk.Attachment = attachments(driver)
	}
	return disk
}

// place records where a claim can be reached, or says why that is unknown.
func (s storage) place(v *Volumes, pvc *corev1.PersistentVolumeClaim) (problem string) {
	switch {
	case pvc == nil:
		return "does not exist"
	case pvc.DeletionTimestamp != nil:
		return "is being deleted"
	case pvc.Spec.VolumeName != "":
		return v.placeBound(s.volumes[pvc.Spec.VolumeName])
	}
	class := s.classes[volumehelper.GetPersistentVolumeClaimClass(pvc)]
	if class == nil {
		return "is not bound, and has no storage class"
	}
	if problem := v.require(allowedTopologies(class)); problem != "" {
		return problem
	}
	switch {
	case ptr.Deref(class.VolumeBindingMode, storagev1.VolumeBindingImmediate) == storagev1.VolumeBindingImmediate:
		return "is not bound yet"
	case class.Provisioner == volumehelper.NotSupportedProvisioner:
		return "waits for a volume made by hand, which a new node does not bring"
	}
	return v.require(onlyNode(pvc.Annotations[volumehelper.AnnSelectedNode]))
}

func (v *Volumes) placeBound(pv *corev1.PersistentVolume) (problem string) {
	if pv == nil {
		return "is bound to a volume that does not exist"
	}
	if pv.Spec.NodeAffinity != nil {
		problem = v.require(pv.Spec.NodeAffinity.Required)
	}
	for _, label := range zoneLabels {
		// The scheduler passes over a list with a gap in it.
		if places := strings.Split(pv.Labels[label.key], "__"); !slices.Contains(places, "") {
			problem = cmp.Or(problem, v.require(label.selector(places)))
		}
	}
	return problem
}

func (v *Volumes) require(selector *corev1.NodeSelector) (problem string) {
	if selector == nil {
		return ""
	}
	selection, err := newSelection(nil, selector)
	if err != nil {
		return fmt.Sprintf("has an invalid topology: %v", err)
	}
	v.Selections = append(v.Selections, selection)
	return ""
}
