package cluster

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Disk is a volume whose identity matters, because other pods may name it too.
// Any other volume is only counted, so that its pod need not be a class of its own.
type Disk struct {
	ID string
	// Attachment is the resource of which the disk takes one on a node, however
	// many pods use it there. It may be empty.
	Attachment corev1.ResourceName
	Access     Access
}

// Access says where other pods may use a disk while one pod does.
type Access uint8

// The kinds of access, from the mildest.
const (
	Shared Access = iota
	AloneOnNode
	AloneInCluster
)

// The CSI drivers that have taken over from volume types built into Kubernetes.
const (
	ebsDriver      = "ebs.csi.aws.com"
	gceDriver      = "pd.csi.storage.gke.io"
	azureDriver    = "disk.csi.azure.com"
	cinderDriver   = "cinder.csi.openstack.org"
	portworxDriver = "pxd.portworx.com"
)

var successors = map[string]string{
	"kubernetes.io/aws-ebs": ebsDriver, "kubernetes.io/gce-pd": gceDriver, "kubernetes.io/azure-disk": azureDriver,
	"kubernetes.io/cinder": cinderDriver, "kubernetes.io/portworx-volume": portworxDriver,
}

func driverOf(pv *corev1.PersistentVolume) string {
	switch {
	case pv.Spec.CSI != nil:
		return pv.Spec.CSI.Driver
	case pv.Spec.AWSElasticBlockStore != nil:
		return ebsDriver
	case pv.Spec.GCEPersistentDisk != nil:
		return gceDriver
	case pv.Spec.AzureDisk != nil:
		return azureDriver
	case pv.Spec.Cinder != nil:
		return cinderDriver
	case pv.Spec.PortworxVolume != nil:
		return portworxDriver
	}
	return ""
}

// inlineDisks returns the disks that a pod names without a claim.
func inlineDisks(pod *corev1.Pod) (disks []Disk) {
	attached := func(driver, id string, access Access) {
		disks = append(disks, Disk{driver + ":" + id, attachments(driver), access})
	}
	for i := range pod.Spec.Volumes {
		switch v := &pod.Spec.Volumes[i]; {
		case v.AWSElasticBlockStore != nil:
			attached(ebsDriver, v.AWSElasticBlockStore.VolumeID, AloneOnNode)
		case v.GCEPersistentDisk != nil:
			attached(gceDriver, v.GCEPersistentDisk.PDName, aloneUnless(v.GCEPersistentDisk.ReadOnly))
		case v.AzureDisk != nil:
			attached(azureDriver, v.AzureDisk.DataDiskURI, Shared)
		case v.Cinder != nil:
			attached(cinderDriver, v.Cinder.VolumeID, Shared)
		case v.PortworxVolume != nil:
			attached(portworxDriver, v.PortworxVolume.VolumeID, Shared)
		case v.ISCSI != nil:
			disks = append(disks, Disk{ID: "iscsi:" + v.ISCSI.IQN, Access: aloneUnless(v.ISCSI.ReadOnly)})
		case v.RBD != nil:
			// Two pods mean the same image if they have any monitor in common.
			for _, monitor := range v.RBD.CephMonitors {
				id := "rbd:" + monitor + "/" + cmp.Or(v.RBD.RBDPool, "rbd") + "/" + v.RBD.RBDImage
				disks = append(disks, Disk{ID: id, Access: aloneUnless(v.RBD.ReadOnly)})
			}
		}
	}
	// Of two uses of one disk, the stricter stays.
	slices.SortFunc(disks, func(a, b Disk) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(b.Access, a.Access)) })
	return slices.CompactFunc(disks, func(a, b Disk) bool { return a.ID == b.ID })
}

func aloneUnless(readOnly bool) Access {
	if readOnly {
		return Shared
	}
	return AloneOnNode
}
