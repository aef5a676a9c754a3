package deploy

import (
	"errors"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/plan"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/cloud"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

const home = testcluster.PoolNamespace

func TestMain(m *testing.M) { harness.Main(m) }

// site is a cluster on which Helm works. Its kubelets run no containers, so the
// test runs each pod's command, with the pod's ServiceAccount.
type site struct {
	*harness.Env
	t *testing.T
}

func newSite(t *testing.T) site {
	s := site{harness.New(t), t}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}}
	s.Edit(namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })
	s.AddPools(harness.Pool{Name: "system", Type: "m7g.xlarge", Replicas: 1, Unmanaged: true})
	s.AwaitNodes("system", 1)
	return s
}

func homed(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: home, Name: name} }

func (s site) exists(object client.Object) bool {
	err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), object)
	s.Must(client.IgnoreNotFound(err))
	return err == nil
}

// helm runs a command, and the cleanup Job if it starts one. It reports whether it did.
func (s site) helm(args ...string) (cleaned bool) {
	s.t.Helper()
	done, kubeconfig := make(chan error, 1), s.Kubeconfig(s.Config)
	go func() {
		_, err := testcluster.Helm(s.t.Context(), append(args, "--kubeconfig", kubeconfig)...)
		done <- err
	}()
	var pods []corev1.Pod
	s.Await("helm, or its Job", func() bool {
		pods = s.running("cleanup")
		return len(done) > 0 || len(pods) > 0
	})
	if len(pods) > 0 {
		pod := &pods[0]
		out, err := testcluster.Command(s.Program(), append(pod.Spec.Containers[0].Args, "--kubeconfig", s.kubeconfigOf(pod))...).CombinedOutput()
		if err != nil || strings.Contains(string(out), "forbidden") {
			s.t.Fatalf("the cleanup Job: %v\n%s", err, out)
		}
		s.Edit(pod, func() { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, cloud.ExitAnnotation, "Succeeded") })
	}
	s.Must(<-done)
	return len(pods) > 0
}

func (s site) upgrade(values string) (cleaned bool) {
	s.t.Helper()
	return s.helm("upgrade", "--install", "archscaler", testcluster.Chart, "--set", image, "--set", values)
}

func (s site) running(component string) []corev1.Pod {
	var pods corev1.PodList
	s.Must(s.Client.List(s.t.Context(), &pods, client.InNamespace(home), client.MatchingLabels{"app.kubernetes.io/component": component}))
	return slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return p.Status.Phase != corev1.PodRunning || p.DeletionTimestamp != nil })
}

func (s site) kubeconfigOf(pod *corev1.Pod) string {
	account, err := s.AsServiceAccount(s.t.Context(), home, pod.Spec.ServiceAccountName)
	s.Must(err)
	return s.Kubeconfig(account)
}

// start waits until exactly n pods of a component run, all with --dry-run or all without, and runs one.
func (s site) start(component string, n int, dry bool) *harness.Controller {
	s.t.Helper()
	var pods []corev1.Pod
	s.Await("the pods of the "+component, func() bool {
		pods = s.running(component)
		return len(pods) == n && !slices.ContainsFunc(pods, func(p corev1.Pod) bool { return slices.Contains(p.Spec.Containers[0].Args, "--dry-run") != dry })
	})
	account, err := s.AsServiceAccount(s.t.Context(), home, pods[0].Spec.ServiceAccountName)
	s.Must(err)
	args := pods[0].Spec.Containers[0].Args
	process := s.RunAs(account, args[0], append(args[1:], "--leader-elect")...)
	process.Get(pods[0].Spec.Containers[0].ReadinessProbe.HTTPGet.Path)
	process.Get(pods[0].Spec.Containers[0].LivenessProbe.HTTPGet.Path)
	return process
}

func (s site) requireGone(objects ...client.Object) {
	s.t.Helper()
	for _, object := range objects {
		if s.exists(object) {
			s.t.Errorf("%T %s is left", object, object.GetName())
		}
	}
}

func (s site) requireNoState() {
	s.t.Helper()
	s.requireGone(
		&corev1.ConfigMap{ObjectMeta: homed(plan.MemoryConfigMap)}, &corev1.ConfigMap{ObjectMeta: homed("archscaler-status")},
		&coordinationv1.Lease{ObjectMeta: homed("archscaler")}, &coordinationv1.Lease{ObjectMeta: homed("archscaler-operator")},
	)
}

func (s site) requireNoRights() {
	s.t.Helper()
	var (
		roles        rbacv1.RoleList
		clusterRoles rbacv1.ClusterRoleList
		accounts     corev1.ServiceAccountList
	)
	ours, ctx := client.MatchingLabels{"app.kubernetes.io/name": "archscaler"}, s.t.Context()
	s.Must(errors.Join(s.Client.List(ctx, &roles, ours), s.Client.List(ctx, &clusterRoles, ours), s.Client.List(ctx, &accounts, ours)))
	if len(roles.Items)+len(clusterRoles.Items)+len(accounts.Items) > 0 {
		s.t.Errorf("left: %v %v %v", roles.Items, clusterRoles.Items, accounts.Items)
	}
}

func TestInstallUpgradeUninstall(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.AddPools(harness.Pool{Name: "work", Type: "m6i.xlarge"})
	if s.upgrade("dryRun=true") {
		t.Error("a dry run started the cleanup Job")
	}
	dry := s.start("controller", 1, true)
	s.Create(harness.Deployment("web", 1, harness.Arch("amd64"), harness.Annotated(cloud.StopAnnotation, "1h")))
	dry.AwaitLog("would resize a pool")
	dry.Stop()

	s.upgrade("dryRun=false")
	s.start("controller", 2, false)
	s.AwaitReady("web", 1)

	// With room elsewhere the node is drained, and its pod never finishes stopping.
	s.AddPools(harness.Pool{Name: "spare", Type: "m6i.xlarge", Replicas: 1, Unmanaged: true})
	s.upgrade("config.scaleDown.unneededTime=1s,config.scaleDown.delayAfterAdd=1s")
	s.Await("the drain", func() bool { return s.Nodes("work")[0].Spec.Unschedulable })

	// The controller's process goes on running, as if its pod were slow to stop.
	if !s.helm("uninstall", "archscaler") {
		t.Fatal("the uninstall started no cleanup Job")
	}
	if node := s.Nodes("work")[0]; node.Spec.Unschedulable || plan.MarksOf(&node) != (plan.Marks{}) {
		t.Errorf("the node is left with %+v and %v", node.Spec, node.Annotations)
	}
	s.requireNoState()
	s.requireNoRights()
	s.requireGone(&appsv1.Deployment{ObjectMeta: homed("archscaler")}, &corev1.ConfigMap{ObjectMeta: homed("archscaler")})
}

func TestSteppingBackStrandsNothing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.AddClusterAPI()
	s.AddPools(harness.Pool{Name: "work", Type: "m6i.xlarge", Replicas: 2})
	nodes := s.AwaitNodes("work", 2)
	const pools = "clusterAPI.enabled=true"
	s.upgrade(pools + ",dryRun=true")

	// The webhook is turned off while a pod is behind its gate.
	gated := harness.Pod("gated")
	gated.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "archscaler.io/image-inspection"}}
	s.Create(gated)
	s.upgrade(pools + ",webhook.enabled=true,webhook.issuer=helm,replicas=0")
	s.upgrade(pools)
	controller := s.start("controller", 2, false)
	s.Await("the gate to be lifted", func() bool { return s.exists(gated) && len(gated.Spec.SchedulingGates) == 0 })
	controller.Stop()

	// The release is rolled back to the dry run with one removal begun, and one past undoing.
	const hold = "archscaler.io/removing"
	begun, deleted := s.MachineBehind(nodes[0].Name), s.MachineBehind(nodes[1].Name)
	for _, machine := range []client.Object{begun, deleted} {
		s.Edit(machine, func() { machine.SetFinalizers(append(machine.GetFinalizers(), hold)) })
	}
	s.Delete(deleted)
	if !s.helm("rollback", "archscaler", "1") {
		t.Fatal("the rollback started no cleanup Job")
	}
	s.Await("the deleted machine to go", func() bool { return !s.exists(deleted) })
	if !s.exists(begun) || begun.GetDeletionTimestamp() != nil || slices.Contains(begun.GetFinalizers(), hold) {
		t.Errorf("the machine that could stay is gone or held: %v", begun)
	}
	if left := ourKeys(s.PoolObject("work").GetAnnotations()); s.Replicas("work") != 1 || len(left) > 0 {
		t.Errorf("the pool has %d replicas and %q, want 1 and nothing of ours", s.Replicas("work"), left)
	}
	s.requireNoState()
}

func TestOperatorMode(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const values = "operator.enabled=true,operator.crds=true,clusterAPI.enabled=true"
	const autoscaler = "{apiVersion: autoscaling.openshift.io/v1, kind: ClusterAutoscaler, metadata: {name: default}, spec: {}}"
	s.AddClusterAPI()
	s.upgrade(values)
	s.upgrade(values) // the CRDs now exist, and must stay
	s.ApplyYAML(autoscaler)
	operator := s.start("operator", 2, false)
	controller := s.start("controller", 2, false)
	controller.AwaitLog("leading")
	operator.Stop()
	controller.Stop()

	s.helm("uninstall", "archscaler")
	s.requireNoState()
	s.requireNoRights()
	s.requireGone(&appsv1.Deployment{ObjectMeta: homed("archscaler-default")})
	objects, err := testcluster.Decode([]byte(autoscaler))
	s.Must(err)
	if !s.exists(objects[0]) {
		t.Error("the ClusterAutoscaler went with the release")
	}

	// A dry run can undo nothing, so it is cleaned up for.
	s.Create(&corev1.ConfigMap{ObjectMeta: homed(plan.MemoryConfigMap)})
	if !s.upgrade("dryRun=true") {
		t.Error("a dry run after a real one started no cleanup Job")
	}
	s.requireNoState()
}
