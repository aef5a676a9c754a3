package operator

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/core/config"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
	"github.com/archscaler/archscaler/operator/internal/stock"
)

const (
	home = testcluster.PoolNamespace
	crds = "../deploy/chart/archscaler/files/crds/"
)

func TestMain(m *testing.M) { harness.Main(m) }

// scene is a cluster on which the operator runs.
type scene struct {
	*harness.Env
	t        *testing.T
	operator *harness.Controller
}

// TestOperator has one cluster for all its parts, since the garbage collector
// takes up to 30 s to notice a new CRD.
func TestOperator(t *testing.T) {
	s := newScene(t)
	s.boundsFollowMachineAutoscalers()
	s.configFollowsTheObjects()
	s.standsDownForTheStockOperator()
	s.deletionsFinish()
	s.operator.Stop()
}

func newScene(t *testing.T) *scene {
	s := &scene{Env: harness.New(t), t: t}
	for _, path := range []string{crds + "clusterautoscalers.yaml", crds + "machineautoscalers.yaml"} {
		s.Must(s.ApplyPath(t.Context(), path))
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: home}}
	s.Edit(namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })
	s.Create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "archscaler"}})
	s.AddPools(harness.Pool{Name: "system", Type: "m7g.xlarge", Replicas: 1, Unmanaged: true})
	s.operator = s.RunAs(s.Config, "operator", "--image=example.test/archscaler:1", "--leader-elect")
	s.operator.Get("/healthz")
	s.operator.Get("/readyz")
	return s
}

func (s *scene) boundsFollowMachineAutoscalers() {
	s.ApplyYAML(machineAutoscalerYAML("first", "a", "minReplicas: 1, maxReplicas: 4"))
	s.awaitEvent("NoTarget", `"a"`)
	s.AddPools(
		harness.Pool{Name: "a", Type: "m7g.xlarge", Unmanaged: true, Annotations: map[string]string{"team": "web"}},
		harness.Pool{Name: "b", Type: "m6i.xlarge", Unmanaged: true},
	)
	s.awaitBounds("a", "1 4 "+home+"/first")
	set := s.MachineSet("a")
	s.Edit(set, func() { set.Annotations[maxSizeAnnotation] = "99" })
	s.awaitBounds("a", "1 4 "+home+"/first")

	s.ApplyYAML(machineAutoscalerYAML("first", "a", "minReplicas: 5, maxReplicas: 4"))
	s.awaitEvent("Invalid", "minReplicas is 5")
	s.ApplyYAML(machineAutoscalerYAML("second", "a", "minReplicas: 0, maxReplicas: 2"))
	s.awaitEvent("TargetTaken", home+"/first")
	s.awaitBounds("a", "1 4 "+home+"/first")

	s.ApplyYAML(machineAutoscalerYAML("first", "b", "minReplicas: 0, maxReplicas: 7"))
	s.awaitBounds("b", "0 7 "+home+"/first")
	s.awaitBounds("a", "0 2 "+home+"/second")

	// Both changes come while the operator is away, and one object lingers.
	s.operator.Stop()
	s.ApplyYAML(machineAutoscalerYAML("first", "nowhere", "minReplicas: 0, maxReplicas: 7"))
	first, second := named(stock.MachineAutoscaler, home, "first"), named(stock.MachineAutoscaler, home, "second")
	s.Edit(second, func() { second.SetFinalizers(append(second.GetFinalizers(), "example.test/hold")) })
	s.Delete(first, second)
	s.operator.Restart()
	s.awaitGone(first)
	s.Await("our finalizer to go", func() bool { return s.exists(second) && len(second.GetFinalizers()) == 1 })
	s.awaitBounds("a", "")
	s.awaitBounds("b", "")
	if team := s.MachineSet("a").Annotations["team"]; team != "web" {
		s.t.Errorf("the administrator's annotation is now %q", team)
	}
}

func (s *scene) configFollowsTheObjects() {
	const own = "# ours are dear\nexpander:\n  weights: {price: 2}\nmaxPodGracePeriod: 30\n"
	s.SetConfig(own)
	s.ApplyYAML(clusterAutoscalerYAML("maxPodGracePeriod: 60, resourceLimits: {maxNodesTotal: 9}, scaleDown: {enabled: true, uneededTime: 1s}"))
	s.awaitConfig("the limit", func(c config.Config) bool { return c.ResourceLimits.MaxNodesTotal == 9 })
	s.awaitEvent("Suspect", "was unneededTime meant?")
	s.awaitEvent("Overruled", "maxPodGracePeriod")

	s.ApplyYAML(clusterAutoscalerYAML("maxNodeProvisionTime: soon"))
	s.awaitEvent("Invalid", "spec.maxNodeProvisionTime")
	s.awaitConfig("the last good limit", func(c config.Config) bool { return c.ResourceLimits.MaxNodesTotal == 9 })

	// The descheduler's CRD comes after the operator's start.
	s.Must(s.ApplyPath(s.t.Context(), crds+"kubedeschedulers.yaml"))
	s.Must(s.CreateNamespace(s.t.Context(), stock.KubeDeschedulerNamespace))
	s.ApplyYAML(deschedulerYAML("mode: Automatic, profiles: [AffinityAndTaints], profileCustomizations: {thresholdPriorityClassName: system-cluster-critical}"))
	s.ApplyYAML(clusterAutoscalerYAML("logVerbosity: 1"))
	s.awaitConfig("evictions", func(c config.Config) bool { return c.Descheduler.RemovePodsViolatingNodeTaints.Enabled })
	s.configFromAgrees(own)
	s.Delete(named(stock.KubeDescheduler, stock.KubeDeschedulerNamespace, stock.KubeDeschedulerName))
	s.Await("the administrator's text alone", func() bool { return s.configText() == own })

	running := s.awaitRunning()
	if args := running.Spec.Template.Spec.Containers[0].Args; !slices.Equal(args, []string{"run", "--namespace", home}) {
		s.t.Errorf("the controller's arguments are %q", args)
	}
	s.Edit(running, func() { running.Spec.Template.Spec.Containers[0].Image = "other" })
	s.Await("the image to be put back", func() bool {
		return s.exists(running) && running.Spec.Template.Spec.Containers[0].Image == "example.test/archscaler:1"
	})
}

func (s *scene) configFromAgrees(own string) {
	printed, err := testcluster.Command(s.Program(), "config", "from", "--kubeconfig", s.Kubeconfig(s.Config)).Output()
	s.Must(err)
	if text := s.configText(); text != own+string(printed) {
		s.t.Errorf("config from printed\n%s\nand the operator wrote\n%s", printed, text)
	}
}

func (s *scene) standsDownForTheStockOperator() {
	s.ApplyYAML(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: cluster-autoscaler-operator, namespace: openshift-machine-api}
spec:
  selector: {matchLabels: {app: stock}}
  template:
    metadata: {labels: {app: stock}}
    spec:
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
      - {name: stock, image: stock, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
`)
	s.awaitEvent("StandingDown", "cluster-autoscaler-operator")
	s.awaitGone(controllerDeployment())
	s.ApplyYAML(machineAutoscalerYAML("third", "b", "minReplicas: 0, maxReplicas: 3"))
	s.operator.AwaitLog(`"object":"MachineAutoscaler third","reason":"StandingDown"`)
	s.awaitBounds("b", "")

	s.Delete(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: stockOperator.Namespace, Name: stockOperator.Name}})
	s.awaitBounds("b", "0 3 "+home+"/third")
	s.awaitRunning()
}

func named(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := newObject(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func controllerDeployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: deploymentName}}
}

// exists also brings object up to date.
func (s *scene) exists(object client.Object) bool {
	s.t.Helper()
	err := s.Client.Get(s.t.Context(), client.ObjectKeyFromObject(object), object)
	s.Must(client.IgnoreNotFound(err))
	return err == nil
}

func (s *scene) awaitGone(object client.Object) {
	s.t.Helper()
	s.Await(object.GetName()+" to go", func() bool { return !s.exists(object) })
}

// awaitRunning waits for two Ready replicas, owned by the ClusterAutoscaler.
func (s *scene) awaitRunning() (running *appsv1.Deployment) {
	s.t.Helper()
	owner := named(stock.ClusterAutoscaler, "", stock.ClusterAutoscalerName)
	s.Await("the controller to run", func() bool {
		running = controllerDeployment()
		return s.exists(owner) && s.exists(running) && metav1.IsControlledBy(running, owner) && running.Status.ReadyReplicas == 2
	})
	return running
}

// awaitBounds takes the minimum, the maximum and their owner.
func (s *scene) awaitBounds(pool, want string) {
	s.t.Helper()
	s.Await("the bounds of "+pool+" to be "+want, func() bool {
		a := s.MachineSet(pool).Annotations
		return strings.TrimSpace(a[minSizeAnnotation]+" "+a[maxSizeAnnotation]+" "+a[ownerAnnotation]) == want
	})
}

func (s *scene) awaitEvent(reason, text string) {
	s.t.Helper()
	s.Await("the event "+reason+" with "+text, func() bool {
		var events corev1.EventList
		s.Must(s.Client.List(s.t.Context(), &events, client.MatchingFields{"reason": reason}))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, text) })
	})
}

func (s *scene) configText() string {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: config.ConfigMapName}}
	s.exists(configMap)
	return configMap.Data[config.ConfigMapKey]
}

func (s *scene) awaitConfig(what string, holds func(config.Config) bool) {
	s.t.Helper()
	s.Await(what+" in the config", func() bool { return holds(parse(s.t, s.configText())) })
}
