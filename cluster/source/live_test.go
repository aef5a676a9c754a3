package source_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/cluster/source"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func connect(t *testing.T, config *rest.Config) *source.Cluster {
	t.Helper()
	c, err := source.Connect(t.Context(), config, testcluster.PoolNamespace)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func watch(t *testing.T, config *rest.Config) (*source.Watch, *sink) {
	t.Helper()
	s := newSink()
	w, err := connect(t, config).Watch(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(w.Stop)
	return w, s
}

const machineAutoscaler = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: machineautoscalers.autoscaling.openshift.io}
spec:
  group: autoscaling.openshift.io
  scope: Namespaced
  names: {kind: MachineAutoscaler, plural: machineautoscalers}
  versions:
  - {name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: autoscaling.openshift.io/v1beta1
kind: MachineAutoscaler
metadata: {name: a, namespace: openshift-machine-api}
spec: {minReplicas: 0, maxReplicas: 3}`

func TestAdmissionAgreesWithTheAPIServer(t *testing.T) {
	const manifests = `
apiVersion: v1
kind: LimitRange
metadata: {name: l, namespace: apps}
spec: {limits: [{type: Container, max: {memory: 2Gi}, min: {cpu: 10m}, default: {ephemeral-storage: 1Gi}}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: usual}
value: 7
globalDefault: true
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: kata}
handler: kata
overhead: {podFixed: {cpu: 250m}}
scheduling: {nodeSelector: {kata: "true"}, tolerations: [{key: kata, operator: Exists}]}`
	const pod = `
apiVersion: v1
kind: Pod
metadata: {name: p, namespace: apps, labels: {release: r1, tenant: t1}}
spec:
  runtimeClassName: kata
  hostNetwork: true
  initContainers: [{name: i, image: i}]
  containers: [{name: c, image: c, ports: [{containerPort: 80}], resources: {limits: {memory: 1Gi}}}]
  volumes: [{name: scratch}]
  terminationGracePeriodSeconds: 1
  serviceAccountName: default
  tolerations: [{operator: Exists, effect: NoExecute}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {}, matchLabelKeys: [release, absent], mismatchLabelKeys: [tenant]}`
	e := harness.New(t)
	e.ApplyYAML(manifests)
	e.Await("admission to know the policies", func() bool {
		probe := harness.Pod("probe")
		probe.Spec.RuntimeClassName = new("kata")
		got, err := e.Kube.CoreV1().Pods("apps").Create(t.Context(), probe, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil && *got.Spec.Priority == 7 && !got.Spec.Containers[0].Resources.Limits.StorageEphemeral().IsZero()
	})
	e.ApplyYAML(pod)
	live, _ := mustLoad(t, source.Input{Cluster: connect(t, e.Config)})
	files, _ := mustLoad(t, text(pod, manifests))
	if diff := cmp.Diff(live.pod(t, "apps/p").Spec, files.pod(t, "apps/p").Spec); diff != "" {
		t.Errorf("spec (-API server +files):\n%s", diff)
	}
}

func TestSnapshotEqualsTheClusterAndKeepsNoSecret(t *testing.T) {
	e := harness.New(t)
	e.AddPools(harness.Pool{Name: "a", Type: "m6i.large", Replicas: 1})
	e.ApplyYAML(machineAutoscaler)
	e.ApplyYAML("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other, namespace: openshift-machine-api}\ndata: {a: hunter2}")
	e.SetConfig("scaleDown: {enabled: false}")
	secretive := func(template *corev1.PodTemplateSpec) {
		template.Annotations = map[string]string{"example.com/token": "hunter2", "cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
		c := &template.Spec.Containers[0]
		c.Env, c.Command, c.Args = []corev1.EnvVar{{Name: "A", Value: "hunter2"}}, []string{"hunter2"}, []string{"hunter2"}
	}
	// Its pods are refused, as they would be by a quota.
	blocked := harness.Deployment("blocked", 3, func(template *corev1.PodTemplateSpec) { template.Spec.ServiceAccountName = "absent" })
	e.Create(harness.Deployment("web", 2, secretive), blocked)
	e.AwaitReady("web", 2)

	c := connect(t, e.Config)
	for _, name := range []string{"cluster.json.gz", "cluster.json"} {
		path := filepath.Join(t.TempDir(), name)
		var saved *sink
		var summary source.Summary
		e.Await("a snapshot of a cluster at rest to equal it", func() bool {
			_, err := c.SaveSnapshot(t.Context(), path, nil)
			e.Must(err)
			live, _ := mustLoad(t, source.Input{Cluster: c})
			saved, summary = mustLoad(t, source.Input{Paths: []string{path}})
			return cmp.Equal(live.objects, saved.objects)
		})
		if !summary.WholeCluster || summary.Taken.IsZero() || summary.PodsAdded != 0 || summary.Read["MachineAutoscaler"] != 1 || summary.Read["Machine"] != 1 {
			t.Errorf("%s has the summary %+v", name, summary)
		}
		content, err := os.ReadFile(path)
		e.Must(err)
		if zipped := content[0] == 0x1f; zipped != strings.HasSuffix(name, ".gz") {
			t.Errorf("%s starts with %q", name, content[:4])
		} else if !zipped {
			wantWords(t, string(content), "safe-to-evict", "scaleDown", "m6i.large", `"maxReplicas":3`)
		}
		if strings.Contains(string(content), "hunter2") || strings.Contains(string(content), "managedFields") {
			t.Errorf("%s has too much:\n%s", name, content)
		}
	}
}

func TestFilesAreLaidOverTheCluster(t *testing.T) {
	e := harness.New(t)
	web := func(replicas, cpu string) string {
		return workload("Deployment", "web", "namespace: apps", replicas, cpu)
	}
	e.ApplyYAML(web("replicas: 3", "1"))
	e.AwaitUnschedulable("web", 3)
	c := connect(t, e.Config)
	for manifest, want := range map[string][2]int{
		web("", "1"):            {0, 0},
		web("replicas: 5", "1"): {2, 0},
		web("replicas: 1", "1"): {0, 2},
		web("", "2"):            {3, 3},
	} {
		in := text(manifest)
		in.Cluster = c
		if _, got := mustLoad(t, in); [2]int{got.PodsAdded, got.PodsRemoved} != want || !got.WholeCluster {
			t.Errorf("got %+v, want %v added and removed for:\n%s", got, want, manifest)
		}
	}
}

func TestListsArePaged(t *testing.T) {
	e := harness.New(t)
	const objects = 501
	for i := range objects {
		e.Create(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: fmt.Sprint("l", i)}})
	}
	proxy := e.Proxy()
	_, summary := mustLoad(t, source.Input{Cluster: connect(t, proxy.Route(e.Config))})
	if requests := proxy.Requests("/limitranges"); summary.Read["LimitRange"] != objects || len(requests) != 2 {
		t.Errorf("read %d objects in %v, want %d in two requests", summary.Read["LimitRange"], requests, objects)
	}
}

func TestWatchFollowsTheCluster(t *testing.T) {
	e := harness.New(t)
	e.AddPools(harness.Pool{Name: "a", Type: "m6i.large"})
	e.ApplyYAML(machineAutoscaler)
	e.ApplyYAML(workload("DaemonSet", "agent", "", "", "1"))
	e.Create(harness.Pod("first"))
	w, s := watch(t, e.Config)
	wantWords(t, s.names(""), "Pod apps/first", "MachineSet openshift-machine-api/a", "MachineAutoscaler openshift-machine-api/a")

	<-w.Changed()
	second := harness.Pod("second")
	e.Create(second)
	e.Await("a signal and the new pod", func() bool { return len(w.Changed()) == 1 && s.get("Pod apps/second") != nil })

	e.Must(e.Client.Status().Patch(t.Context(), second, client.RawPatch(types.MergePatchType, []byte(`{"status": {"phase": "Failed"}}`))))
	e.Await("the finished pod to go", func() bool { return s.names("Pod apps/") == "first" })

	daemonMemory := func() string {
		return s.get("DaemonSet apps/agent").(*appsv1.DaemonSet).Spec.Template.Spec.Containers[0].Resources.Requests.Memory().String()
	}
	e.ApplyYAML(limitRange)
	e.Await("the daemon to take the default", func() bool { return daemonMemory() == "1Gi" })
	e.Delete(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "apps", Name: "l"}})
	e.Await("the daemon to lose the default", func() bool { return daemonMemory() == "0" })
}

func TestARelistFindsDeletions(t *testing.T) {
	e := harness.New(t)
	gone := harness.Pod("gone")
	e.Create(gone, harness.Pod("kept"))
	proxy := e.Proxy()
	w, s := watch(t, proxy.Route(e.Config))

	// With no watch of pods allowed, only a list can tell.
	allow := proxy.Inject(testcluster.Fault{Match: "/pods.*watch=true", Status: http.StatusGone})
	proxy.SetReachable(false)
	e.Await("the outage to be reported", func() bool { return w.Err() != nil })
	e.Delete(gone)
	e.Create(harness.Pod("new"))
	proxy.SetReachable(true)
	e.Await("the sink to catch up", func() bool { return s.names("Pod apps/") == "kept new" })
	allow()
	e.Await("the watch to recover", func() bool { return w.Err() == nil })
}

func TestRefusalsAreErrors(t *testing.T) {
	e := harness.New(t)
	stranger := connect(t, e.AsUser("stranger", "system:authenticated"))
	_, err := source.Load(t.Context(), source.Input{Cluster: stranger}, newSink())
	wantWords(t, fmt.Sprint(err), "list pods", "list nodes", "forbidden")
	_, err = stranger.Watch(t.Context(), newSink())
	wantWords(t, fmt.Sprint(err), "list machinesets.machine.openshift.io in namespace openshift-machine-api", "forbidden")

	path := filepath.Join(folder(t, map[string]string{"old.json": "old"}), "old.json")
	_, err = stranger.SaveSnapshot(t.Context(), path, nil)
	files, _ := os.ReadDir(filepath.Dir(path))
	if content, _ := os.ReadFile(path); err == nil || string(content) != "old" || len(files) != 1 {
		t.Errorf("a refused snapshot gave %v, and left %q among %v", err, content, files)
	}

	proxy := e.Proxy()
	proxy.Inject(testcluster.Fault{Match: "/nodes.*watch=true", Status: http.StatusForbidden})
	if _, err = connect(t, proxy.Route(e.Config)).Watch(t.Context(), newSink()); !apierrors.IsForbidden(err) {
		t.Errorf("a refused watch gave %v", err)
	}
	wantWords(t, fmt.Sprint(err), "watch nodes")

	proxy.Inject(testcluster.Fault{Match: "/apis/machine.openshift.io", Status: http.StatusNotFound})
	_, err = source.Connect(t.Context(), proxy.Route(e.Config), "")
	wantWords(t, fmt.Sprint(err), "does not serve machinesets")
}
