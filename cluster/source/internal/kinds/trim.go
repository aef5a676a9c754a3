package kinds

import (
	"regexp"
	"strings"

	openshiftappsv1 "github.com/openshift/api/apps/v1"
	machinev1beta1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// form is the Go type of a kind, and the fields that are kept of it.
type form struct {
	empty func() Object
	trim  func(Object)
}

func typed[T any, P interface {
	*T
	Object
}](trim func(P)) form {
	return form{
		empty: func() Object { return P(new(T)) },
		trim:  func(obj Object) { trim(obj.(P)) },
	}
}

// untyped is an unstructured object that keeps the fields at the dotted paths.
func untyped(paths ...string) form {
	paths = append(paths, "apiVersion", "kind", "metadata")
	return typed(func(u *unstructured.Unstructured) {
		kept := map[string]any{}
		for _, path := range paths {
			fields := strings.Split(path, ".")
			if value, found, _ := unstructured.NestedFieldNoCopy(u.Object, fields...); found {
				// This fails only below a field that is no map, which has nothing to find.
				_ = unstructured.SetNestedField(kept, value, fields...)
			}
		}
		u.Object = kept
	})
}

// whole is for the kinds whose schema has no place for a secret.
func whole[P Object](P) {}

var (
	// annotationDomains include their sub-domains.
	annotationDomains = sets.New(
		"archscaler.io",
		"autoscaling.openshift.io",
		"cluster-autoscaler.kubernetes.io",
		"cluster.x-k8s.io",
		"descheduler.alpha.kubernetes.io",
		"machine.openshift.io",
		"machineconfiguration.openshift.io",
		"pv.kubernetes.io",
		"remediation.medik8s.io",
		"storage.alpha.kubernetes.io",
		"storageclass.beta.kubernetes.io",
		"storageclass.kubernetes.io",
		"volume.beta.kubernetes.io",
		"volume.kubernetes.io",
	)
	// copiedConfig matches the annotations of those domains in which Cluster API
	// keeps a whole object, or a control plane's flags.
	copiedConfig   = regexp.MustCompile(`^cluster\.x-k8s\.io/conversion-data$|\.cluster\.x-k8s\.io/`)
	annotationKeys = sets.New(
		"controller.kubernetes.io/pod-deletion-cost",
		"host.metal3.io/external-remediation",
		"kubernetes.io/config.mirror",
		"kubernetes.io/config.source",
		"openshift.io/node-selector",
	)
)

func knownAnnotations(all map[string]string) map[string]string {
	var known map[string]string
	for key, value := range all {
		if knownAnnotation(key) {
			if known == nil {
				known = map[string]string{}
			}
			known[key] = value
		}
	}
	return known
}

func knownAnnotation(key string) bool {
	domain, _, more := strings.Cut(key, "/")
	for more {
		if annotationDomains.Has(domain) {
			return domain != ClusterAPIGroup || !copiedConfig.MatchString(key)
		}
		_, domain, more = strings.Cut(domain, ".")
	}
	return annotationKeys.Has(key)
}

func trimMachineSet(set *machinev1beta1.MachineSet) {
	template := &set.Spec.Template
	template.Annotations = knownAnnotations(template.Annotations)
	template.Spec.Annotations = knownAnnotations(template.Spec.Annotations)
}

func trimMachine(m *machinev1beta1.Machine) {
	m.Spec.Annotations = knownAnnotations(m.Spec.Annotations)
	m.Status.Addresses = nil
}

func trimConfigMap(cm *corev1.ConfigMap) {
	*cm = corev1.ConfigMap{TypeMeta: cm.TypeMeta, ObjectMeta: cm.ObjectMeta, Data: cm.Data, BinaryData: cm.BinaryData}
}

func trimNamespace(ns *corev1.Namespace) {
	*ns = corev1.Namespace{TypeMeta: ns.TypeMeta, ObjectMeta: ns.ObjectMeta}
}

func trimNode(node *corev1.Node) {
	spec, status := node.Spec, node.Status
	node.Spec = corev1.NodeSpec{ProviderID: spec.ProviderID, Unschedulable: spec.Unschedulable, Taints: spec.Taints}
	node.Status = corev1.NodeStatus{
		Capacity:    status.Capacity,
		Allocatable: status.Allocatable,
		Conditions:  status.Conditions,
		NodeInfo: corev1.NodeSystemInfo{
			Architecture:    status.NodeInfo.Architecture,
			OperatingSystem: status.NodeInfo.OperatingSystem,
			KubeletVersion:  status.NodeInfo.KubeletVersion,
		},
	}
}

// trimStorageClass drops the parameters, where some provisioners take a password.
func trimStorageClass(class *storagev1.StorageClass) {
	*class = storagev1.StorageClass{
		TypeMeta:          class.TypeMeta,
		ObjectMeta:        class.ObjectMeta,
		Provisioner:       class.Provisioner,
		VolumeBindingMode: class.VolumeBindingMode,
		AllowedTopologies: class.AllowedTopologies,
	}
}

func trimPersistentVolume(pv *corev1.PersistentVolume) {
	spec := pv.Spec
	pv.Spec = corev1.PersistentVolumeSpec{
		Capacity:         spec.Capacity,
		AccessModes:      spec.AccessModes,
		ClaimRef:         spec.ClaimRef,
		StorageClassName: spec.StorageClassName,
		VolumeMode:       spec.VolumeMode,
		NodeAffinity:     spec.NodeAffinity,
		PersistentVolumeSource: corev1.PersistentVolumeSource{
			AWSElasticBlockStore: spec.AWSElasticBlockStore,
			AzureDisk:            spec.AzureDisk,
			GCEPersistentDisk:    spec.GCEPersistentDisk,
			VsphereVolume:        spec.VsphereVolume,
			PortworxVolume:       spec.PortworxVolume,
			HostPath:             spec.HostPath,
			Local:                spec.Local,
		},
	}
	if cinder := spec.Cinder; cinder != nil {
		pv.Spec.Cinder = &corev1.CinderPersistentVolumeSource{VolumeID: cinder.VolumeID}
	}
	if csi := spec.CSI; csi != nil {
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
	}
	pv.Status = corev1.PersistentVolumeStatus{Phase: pv.Status.Phase}
}

func trimDaemonSet(set *appsv1.DaemonSet) { trimTemplate(&set.Spec.Template) }

func trimDeployment(d *appsv1.Deployment) {
	trimTemplate(&d.Spec.Template)
	d.Status.Conditions = nil
}

// trimReplicaSet drops the conditions, which quote what admission refused.
func trimReplicaSet(set *appsv1.ReplicaSet) {
	trimTemplate(&set.Spec.Template)
	set.Status.Conditions = nil
}

func trimReplicationController(rc *corev1.ReplicationController) {
	trimTemplate(rc.Spec.Template)
	rc.Status.Conditions = nil
}

func trimStatefulSet(set *appsv1.StatefulSet) {
	trimTemplate(&set.Spec.Template)
	for i := range set.Spec.VolumeClaimTemplates {
		claim := &set.Spec.VolumeClaimTemplates[i]
		claim.ObjectMeta = templateMeta(claim.ObjectMeta)
	}
}

func trimJob(job *batchv1.Job) {
	trimTemplate(&job.Spec.Template)
	for i := range job.Status.Conditions {
		job.Status.Conditions[i].Message = ""
	}
}

func trimDeploymentConfig(dc *openshiftappsv1.DeploymentConfig) {
	trimTemplate(dc.Spec.Template)
	dc.Spec = openshiftappsv1.DeploymentConfigSpec{Replicas: dc.Spec.Replicas, Selector: dc.Spec.Selector, Template: dc.Spec.Template}
	dc.Status = openshiftappsv1.DeploymentConfigStatus{}
}
