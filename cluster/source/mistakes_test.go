package source_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/cluster/source"
)

func TestConfigsCopiedIntoAnnotationsAreDropped(t *testing.T) {
	s, _ := mustLoad(t, text(`apiVersion: cluster.x-k8s.io/v1beta1
kind: Machine
metadata:
  name: m
  namespace: a
  annotations:
    cluster.x-k8s.io/paused: ""
    cluster.x-k8s.io/conversion-data: hunter2
    controlplane.cluster.x-k8s.io/kubeadm-cluster-configuration: hunter2
`))
	got := s.get("Machine a/m").(metav1.Object).GetAnnotations()
	if diff := cmp.Diff(map[string]string{"cluster.x-k8s.io/paused": ""}, got); diff != "" {
		t.Errorf("annotations (-want +got):\n%s", diff)
	}
}

func TestAMisspeltResourceIsRefused(t *testing.T) {
	mustLoad(t, text(workload("Deployment", "web", "", "", "1, hugepages-2Mi: 2Mi, ephemeral-storage: 1Gi, nvidia.com/gpu: 1")))
	_, err := source.Load(t.Context(), text(workload("Deployment", "web", "", "", "1, Memory: 1Gi")), newSink())
	wantWords(t, fmt.Sprint(err), "Deployment web", `container "c" asks for "Memory"`)
}

func TestOtherArchivesAreToBeUnpacked(t *testing.T) {
	path := filepath.Join(folder(t, map[string]string{"must-gather.tar.xz": "\xfd7zXZ\x00"}), "must-gather.tar.xz")
	_, err := source.Load(t.Context(), source.Input{Paths: []string{path}}, newSink())
	wantWords(t, fmt.Sprint(err), "must-gather.tar.xz", "unpack it")
}
