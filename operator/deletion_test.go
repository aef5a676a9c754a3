package operator

import (
	"flag"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster/harness"
	"github.com/archscaler/archscaler/operator/internal/stock"
)

var (
	deletions     = flag.Int("deletions", 2, "how often to delete the ClusterAutoscaler in each way")
	deletionLimit = flag.Duration("deletion-limit", harness.Patience, "how long a deletion may take")
)

// settle is how long the operator gets to do what it must not.
const settle = 300 * time.Millisecond

func (s *scene) deletionsFinish() {
	s.deleteOnce(metav1.DeletePropagationForeground) // lasts until the garbage collector knows the CRD
	for _, policy := range []metav1.DeletionPropagation{metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan, metav1.DeletePropagationBackground} {
		var slowest time.Duration
		for range *deletions {
			slowest = max(slowest, s.deleteOnce(policy))
		}
		s.t.Logf("%s: %d deletions, the slowest in %s", policy, *deletions, slowest.Round(time.Millisecond))
		if slowest > *deletionLimit {
			s.t.Errorf("%s deletion took longer than %s", policy, *deletionLimit)
		}
	}
	s.heldOwnerStopsTheController()
	if text := s.configText(); !strings.Contains(text, "# ours are dear") {
		s.t.Errorf("after the deletions the config is %q", text)
	}
	s.namesakeIsLeftAlone()
}

func (s *scene) newOwner() *unstructured.Unstructured {
	s.ApplyYAML(clusterAutoscalerYAML("logVerbosity: 1"))
	return named(stock.ClusterAutoscaler, "", stock.ClusterAutoscalerName)
}

// deleteOnce returns the time until the ClusterAutoscaler, and what must go with it, were gone.
func (s *scene) deleteOnce(policy metav1.DeletionPropagation) time.Duration {
	owner := s.newOwner()
	running := s.awaitRunning()
	// A watch sees a Deployment that returns for however short a time.
	changes, err := s.Kube.AppsV1().Deployments(home).Watch(s.t.Context(), metav1.ListOptions{ResourceVersion: running.ResourceVersion})
	s.Must(err)
	defer changes.Stop()

	start := time.Now()
	s.Must(s.Client.Delete(s.t.Context(), owner, client.PropagationPolicy(policy)))
	s.awaitGone(owner)
	if policy == metav1.DeletePropagationForeground && s.exists(controllerDeployment()) {
		s.t.Fatal("the Deployment outlived a foreground deletion")
	}
	orphaned := policy == metav1.DeletePropagationOrphan
	if !orphaned {
		s.awaitGone(controllerDeployment())
		s.Await("the controller's pods to go", func() bool {
			var pods corev1.PodList
			s.Must(s.Client.List(s.t.Context(), &pods, client.MatchingLabels(controllerLabels)))
			return len(pods.Items) == 0
		})
	}
	took := time.Since(start)

	time.AfterFunc(settle, changes.Stop)
	for change := range changes.ResultChan() {
		if change.Type == watch.Added || orphaned && change.Type == watch.Deleted {
			s.t.Fatalf("%s deletion: a Deployment was %s", policy, change.Type)
		}
	}
	if left := controllerDeployment(); orphaned && (!s.exists(left) || len(left.OwnerReferences) > 0) {
		s.t.Fatalf("the orphan is gone, or has the owners %v", left.OwnerReferences)
	}
	return took
}

func (s *scene) heldOwnerStopsTheController() {
	owner := s.newOwner()
	s.awaitRunning()
	s.Edit(owner, func() { owner.SetFinalizers([]string{"example.test/hold"}) })
	s.Delete(owner)
	s.awaitGone(controllerDeployment())
	s.Consistently("the Deployment is gone", settle, func() bool { return !s.exists(controllerDeployment()) })
	s.Edit(owner, func() { owner.SetFinalizers(nil) })
}

func (s *scene) namesakeIsLeftAlone() {
	theirs := harness.Deployment(deploymentName, 0)
	theirs.Namespace = home
	s.Create(theirs)
	s.newOwner()
	s.awaitEvent("NameTaken", deploymentName)
	if !s.exists(theirs) || theirs.Generation != 1 || len(theirs.OwnerReferences) > 0 {
		s.t.Errorf("someone else's Deployment became %v", theirs)
	}
}
