package kinds

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func trimPod(pod *corev1.Pod) {
	trimPodSpec(&pod.Spec)
	status := pod.Status
	for i := range status.Conditions {
		status.Conditions[i].Message = ""
	}
	pod.Status = corev1.PodStatus{
		Phase:                 status.Phase,
		Conditions:            status.Conditions,
		NominatedNodeName:     status.NominatedNodeName,
		StartTime:             status.StartTime,
		QOSClass:              status.QOSClass,
		AllocatedResources:    status.AllocatedResources,
		Resources:             status.Resources,
		InitContainerStatuses: trimContainerStatuses(status.InitContainerStatuses),
		ContainerStatuses:     trimContainerStatuses(status.ContainerStatuses),
	}
}

// trimContainerStatuses keeps what a container holds while it is resized.
func trimContainerStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	for i, s := range statuses {
		statuses[i] = corev1.ContainerStatus{Name: s.Name, Ready: s.Ready, AllocatedResources: s.AllocatedResources, Resources: s.Resources}
	}
	return statuses
}

func trimTemplate(template *corev1.PodTemplateSpec) {
	if template != nil {
		template.ObjectMeta = templateMeta(template.ObjectMeta)
		trimPodSpec(&template.Spec)
	}
}

func templateMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: meta.Name, Labels: meta.Labels, Annotations: knownAnnotations(meta.Annotations)}
}

func trimPodSpec(spec *corev1.PodSpec) {
	*spec = corev1.PodSpec{
		InitContainers:                trimContainers(spec.InitContainers, spec.HostNetwork),
		Containers:                    trimContainers(spec.Containers, spec.HostNetwork),
		Volumes:                       trimVolumes(spec.Volumes),
		Resources:                     spec.Resources,
		Overhead:                      spec.Overhead,
		ResourceClaims:                spec.ResourceClaims,
		NodeName:                      spec.NodeName,
		NodeSelector:                  spec.NodeSelector,
		Affinity:                      spec.Affinity,
		Tolerations:                   spec.Tolerations,
		TopologySpreadConstraints:     spec.TopologySpreadConstraints,
		HostNetwork:                   spec.HostNetwork,
		OS:                            spec.OS,
		SchedulerName:                 spec.SchedulerName,
		SchedulingGates:               spec.SchedulingGates,
		SchedulingGroup:               spec.SchedulingGroup,
		Priority:                      spec.Priority,
		PriorityClassName:             spec.PriorityClassName,
		PreemptionPolicy:              spec.PreemptionPolicy,
		RuntimeClassName:              spec.RuntimeClassName,
		RestartPolicy:                 spec.RestartPolicy,
		ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		ServiceAccountName:            spec.ServiceAccountName,
		ImagePullSecrets:              spec.ImagePullSecrets,
	}
}

func trimContainers(containers []corev1.Container, hostNetwork bool) []corev1.Container {
	for i, c := range containers {
		containers[i] = corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
		for _, port := range c.Ports {
			if hostNetwork || port.HostPort != 0 {
				containers[i].Ports = append(containers[i].Ports, port)
			}
		}
	}
	return containers
}

// trimVolumes keeps the volumes that tie a pod to a node, a zone or an attach limit,
// and those that two pods may conflict over.
func trimVolumes(volumes []corev1.Volume) []corev1.Volume {
	var kept []corev1.Volume
	for _, v := range volumes {
		source := corev1.VolumeSource{
			PersistentVolumeClaim: v.PersistentVolumeClaim,
			Ephemeral:             v.Ephemeral,
			EmptyDir:              v.EmptyDir,
			HostPath:              v.HostPath,
			AWSElasticBlockStore:  v.AWSElasticBlockStore,
			AzureDisk:             v.AzureDisk,
			GCEPersistentDisk:     v.GCEPersistentDisk,
			VsphereVolume:         v.VsphereVolume,
			PortworxVolume:        v.PortworxVolume,
		}
		switch {
		case v.VolumeSource == corev1.VolumeSource{}: // the API server's default
			source.EmptyDir = &corev1.EmptyDirVolumeSource{}
		case v.Cinder != nil:
			source.Cinder = &corev1.CinderVolumeSource{VolumeID: v.Cinder.VolumeID}
		case v.ISCSI != nil:
			source.ISCSI = &corev1.ISCSIVolumeSource{IQN: v.ISCSI.IQN, ReadOnly: v.ISCSI.ReadOnly}
		case v.RBD != nil:
			source.RBD = &corev1.RBDVolumeSource{CephMonitors: v.RBD.CephMonitors, RBDPool: v.RBD.RBDPool, RBDImage: v.RBD.RBDImage, ReadOnly: v.RBD.ReadOnly}
		case v.CSI != nil:
			source.CSI = &corev1.CSIVolumeSource{Driver: v.CSI.Driver}
		case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
			claim := v.Ephemeral.VolumeClaimTemplate
			claim.ObjectMeta = templateMeta(claim.ObjectMeta)
		}
		if source != (corev1.VolumeSource{}) {
			kept = append(kept, corev1.Volume{Name: v.Name, VolumeSource: source})
		}
	}
	return kept
}
