package scene

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
)

const (
	ebs    = "ebs.csi.aws.com"
	gce    = "pd.csi.storage.gke.io"
	cinder = "cinder.csi.openstack.org"
)

var oneGiB = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}

// delayedClasses bind a claim once its pod has a node.
var delayedClasses = []string{"anywhere", "zonal", "in-tree"}

func (m *maker) addStorageClasses() {
	class := func(name, provisioner string, mode storagev1.VolumeBindingMode) *storagev1.StorageClass {
		c := &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner, VolumeBindingMode: &mode}
		m.add(c)
		return c
	}
	class("immediate", ebs, storagev1.VolumeBindingImmediate)
	class("anywhere", pick(m, ebs, gce), storagev1.VolumeBindingWaitForFirstConsumer)
	class("in-tree", pick(m, "kubernetes.io/aws-ebs", "kubernetes.io/cinder"), storagev1.VolumeBindingWaitForFirstConsumer)
	zonal := class("zonal", ebs, storagev1.VolumeBindingWaitForFirstConsumer)
	for _, key := range some(m, corev1.LabelTopologyZone, "generation") {
		zonal.AllowedTopologies = append(zonal.AllowedTopologies, corev1.TopologySelectorTerm{
			MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: key, Values: some(m, nodeLabels[key]...)}},
		})
	}
}

func (m *maker) addAttachLimits(node string) {
	if m.oneIn(6) {
		return
	}
	limits := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node}}
	for _, name := range []string{ebs, gce, cinder} {
		driver := storagev1.CSINodeDriver{Name: name, NodeID: node}
		if !m.oneIn(6) {
			driver.Allocatable = &storagev1.VolumeNodeResources{Count: new(m.Int32N(4))}
		}
		limits.Spec.Drivers = append(limits.Spec.Drivers, driver)
	}
	m.add(limits)
}

func (m *maker) mount(pod *corev1.Pod, source corev1.VolumeSource) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: m.name("v"), VolumeSource: source})
}

func (m *maker) mountClaim(pod *corev1.Pod, name string) {
	m.mount(pod, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}})
}

func (m *maker) claimSpec(class string) corev1.PersistentVolumeClaimSpec {
	return corev1.PersistentVolumeClaimSpec{
		StorageClassName: &class, Resources: corev1.VolumeResourceRequirements{Requests: oneGiB},
		AccessModes: []corev1.PersistentVolumeAccessMode{pick(m, corev1.ReadWriteOnce, corev1.ReadWriteMany, corev1.ReadWriteOncePod)},
	}
}

func (m *maker) claim(pod *corev1.Pod, class string) *corev1.PersistentVolumeClaim {
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: m.name("claim")}, Spec: m.claimSpec(class)}
	m.add(claim)
	m.mountClaim(pod, claim.Name)
	return claim
}

func (m *maker) boundClaims(pod *corev1.Pod) {
	for range 1 + m.IntN(2) {
		claim := m.claim(pod, "")
		claim.Spec.VolumeName = "pv-" + claim.Name
		claim.Annotations = map[string]string{volumehelper.AnnBindCompleted: "yes"}
		if m.oneIn(8) {
			claim.DeletionTimestamp = &deleted
		}
		if !m.oneIn(20) {
			m.addVolume(claim)
		}
	}
}

func (m *maker) addVolume(claim *corev1.PersistentVolumeClaim) {
	pv := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: oneGiB, AccessModes: claim.Spec.AccessModes, ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name},
		},
	}
	switch id := m.name("vol"); m.IntN(8) {
	case 0:
		pv.Spec.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: id}
	case 1:
		pv.Spec.Cinder = &corev1.CinderPersistentVolumeSource{VolumeID: id}
	case 2:
		pv.Spec.HostPath = &corev1.HostPathVolumeSource{Path: "/data"}
	default:
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: pick(m, ebs, ebs, gce), VolumeHandle: id}
	}
	switch m.IntN(4) {
	case 0:
		key := pick(m, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone)
		pv.Labels = map[string]string{key: strings.Join(some(m, zones...), pick(m, "__", "__", "__", "____"))}
	case 1:
		term := corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{pick(m,
			corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: some(m, zones...)},
			corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{pick(m, m.Scene.Nodes...).Name}},
		)}}
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}}
	}
	m.add(pv)
}

func (m *maker) unboundClaim(pod *corev1.Pod) {
	switch m.IntN(10) {
	case 0:
		m.mountClaim(pod, "missing")
	case 1:
		m.claim(pod, pick(m, "immediate", "missing", ""))
	case 2:
		m.claim(pod, "anywhere").Annotations = map[string]string{volumehelper.AnnSelectedNode: pick(m, m.Scene.Nodes...).Name}
	default:
		m.claim(pod, pick(m, delayedClasses...))
	}
}

func (m *maker) ephemeralClaim(pod *corev1.Pod) {
	template := &corev1.PersistentVolumeClaimTemplate{Spec: m.claimSpec(pick(m, delayedClasses...))}
	m.mount(pod, corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}})
}

// sharedClaim mounts one of the namespace's first claims, which may be the pod's own.
func (m *maker) sharedClaim(pod *corev1.Pod) {
	var names []string
	for _, object := range m.Objects {
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok && claim.Namespace == pod.Namespace && len(names) < 6 {
			names = append(names, claim.Name)
		}
	}
	if len(names) == 0 {
		names = append(names, m.claim(pod, "anywhere").Name)
	}
	for _, name := range some(m, names...) {
		m.mountClaim(pod, name)
	}
}

func (m *maker) inlineDisks(pod *corev1.Pod) {
	id, readOnly := pick(m, "vol-x", "vol-x", "vol-y"), m.oneIn(2)
	for _, source := range some(m,
		corev1.VolumeSource{AWSElasticBlockStore: &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: id, ReadOnly: readOnly}},
		corev1.VolumeSource{GCEPersistentDisk: &corev1.GCEPersistentDiskVolumeSource{PDName: id, ReadOnly: readOnly}},
		corev1.VolumeSource{Cinder: &corev1.CinderVolumeSource{VolumeID: id, ReadOnly: readOnly}},
		corev1.VolumeSource{ISCSI: &corev1.ISCSIVolumeSource{TargetPortal: "127.0.0.1", IQN: "iqn.2001-04.com.example:" + id, ReadOnly: readOnly}},
		corev1.VolumeSource{RBD: &corev1.RBDVolumeSource{CephMonitors: some(m, "m1", "m2", "m3"), RBDPool: pick(m, "", "rbd"), RBDImage: id, ReadOnly: readOnly}},
	) {
		m.mount(pod, source)
	}
}
