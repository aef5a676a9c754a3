package cluster

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/storage/ephemeral"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"
)

// Volumes is what a pod's claims demand of its node.
type Volumes struct {
	// Selections must all match.
	Selections []Selection
	// Unresolved says why a claim's demands are unknown, or is empty. In a whole
	// cluster, no node can run the pod until that changes.
	Unresolved string

	attachments Resources
	key         string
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
		switch volume := &pod.Spec.Volumes[i]; {
		case volume.PersistentVolumeClaim != nil:
			claims = append(claims, claim{name: volume.PersistentVolumeClaim.ClaimName})
		case volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil:
			claims = append(claims, claim{ephemeral.VolumeClaimName(pod, volume), &volume.Ephemeral.VolumeClaimTemplate.Spec})
		}
	}
	return claims
}

// storage holds the objects that claims resolve through.
type storage struct {
	claims  map[types.NamespacedName]*corev1.PersistentVolumeClaim
	volumes map[string]*corev1.PersistentVolume
	classes map[string]*storagev1.StorageClass
}

func (s storage) resolve(namespace string, claims []claim) Volumes {
	var v Volumes
	if len(claims) == 0 {
		return v
	}
	for _, c := range claims {
		pvc := s.claims[types.NamespacedName{Namespace: namespace, Name: c.name}]
		if pvc == nil && c.template != nil {
			pvc = &corev1.PersistentVolumeClaim{Spec: *c.template}
		}
		if problem := s.add(&v, pvc); problem != "" {
			v.Unresolved = cmp.Or(v.Unresolved, fmt.Sprintf("its claim %q %s", c.name, problem))
		}
	}
	var f fingerprint
	f.text(v.Unresolved)
	f.resources(v.attachments)
	for _, selection := range v.Selections {
		f.text(selection.Key)
	}
	v.key = string(f)
	return v
}

// add records one claim's demands, or says why they are unknown.
func (s storage) add(v *Volumes, pvc *corev1.PersistentVolumeClaim) (problem string) {
	switch {
	case pvc == nil:
		return "does not exist"
	case pvc.DeletionTimestamp != nil:
		return "is being deleted"
	case pvc.Spec.VolumeName != "":
		return v.addBound(s.volumes[pvc.Spec.VolumeName])
	}
	class := s.classes[volumehelper.GetPersistentVolumeClaimClass(pvc)]
	if class == nil {
		return "is not bound, and has no storage class"
	}
	v.attachments.addOther(attachments(csiDriver(class.Provisioner)), 1)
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

func (v *Volumes) addBound(pv *corev1.PersistentVolume) (problem string) {
	if pv == nil {
		return "is bound to a volume that does not exist"
	}
	if driver := driverOf(pv); driver != "" {
		v.attachments.addOther(attachments(driver), 1)
	}
	if pv.Spec.NodeAffinity != nil {
		problem = v.require(pv.Spec.NodeAffinity.Required)
	}
	for _, label := range zoneLabels {
		if value := pv.Labels[label.key]; value != "" {
			problem = cmp.Or(problem, v.require(label.selector(strings.Split(value, "__"))))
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

func driverOf(pv *corev1.PersistentVolume) string {
	switch {
	case pv.Spec.CSI != nil:
		return pv.Spec.CSI.Driver
	case pv.Spec.AWSElasticBlockStore != nil:
		return csiDriver("kubernetes.io/aws-ebs")
	case pv.Spec.GCEPersistentDisk != nil:
		return csiDriver("kubernetes.io/gce-pd")
	case pv.Spec.AzureDisk != nil:
		return csiDriver("kubernetes.io/azure-disk")
	}
	return ""
}

// csiDriver names the driver that serves a provisioner, in-tree ones included.
func csiDriver(provisioner string) string {
	switch provisioner {
	case "kubernetes.io/aws-ebs":
		return "ebs.csi.aws.com"
	case "kubernetes.io/gce-pd":
		return "pd.csi.storage.gke.io"
	case "kubernetes.io/azure-disk":
		return "disk.csi.azure.com"
	}
	return provisioner
}
