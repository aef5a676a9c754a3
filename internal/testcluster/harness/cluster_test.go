package harness

import (
	"net/http"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/internal/testcluster"
)

// connect goes through a kubeconfig file, as a program would.
func connect(e *Env, config *rest.Config) kubernetes.Interface {
	loaded, err := clientcmd.BuildConfigFromFlags("", e.Kubeconfig(config))
	e.Must(err)
	return kubernetes.NewForConfigOrDie(loaded)
}

func TestObserverFollowsReplacementsAndSeesABreach(t *testing.T) {
	e := New(t)
	e.AddPools(Pool{Name: "a", Type: "m6i.large", Replicas: 1})
	e.Create(StatefulSet("db", 1), Deployment("web", 1), Budget("web", 1), Pod("sick", Unready))
	for n := 1; n <= 2; n++ {
		e.Must(e.Cloud.Evict(t.Context(), &e.AwaitReady("db", 1)[0]))
		e.Await("the eviction to be counted", func() bool { return e.Seen.MostEvictions() == n })
	}
	e.Delete(&e.AwaitReady("web", 1)[0])
	e.Await("the breach", func() bool { return len(e.Seen.BudgetBreaches()) == 1 })
	if departures, evictions := len(e.Seen.Departures()), len(e.Seen.Evictions()); departures != 3 || evictions != 2 {
		t.Errorf("saw %d departures and %d evictions, want 3 and 2", departures, evictions)
	}
	e.Await("the unready pod to run", func() bool { return e.Pods("sick")[0].Status.Phase == corev1.PodRunning })
	e.AwaitReady("sick", 0)
}

func TestRBACIsEnforced(t *testing.T) {
	e := New(t)
	e.ApplyYAML(`
apiVersion: v1
kind: ServiceAccount
metadata: {name: reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: reader}]`)
	reader, err := e.AsServiceAccount(t.Context(), testcluster.AppNamespace, "reader")
	e.Must(err)
	listPods := func(config *rest.Config) error {
		_, err := connect(e, config).CoreV1().Pods(testcluster.AppNamespace).List(t.Context(), metav1.ListOptions{})
		return err
	}
	e.Await("the role to apply", func() bool { return listPods(reader) == nil })
	if err := listPods(e.Proxy().Route(e.AsUser("stranger"))); !apierrors.IsForbidden(err) {
		t.Errorf("a user with no role got %v, want Forbidden", err)
	}
}

func TestProxyInjectsFaults(t *testing.T) {
	e := New(t)
	proxy := e.Proxy()
	pods := connect(e, proxy.Route(e.Config)).CoreV1().Pods(testcluster.AppNamespace)
	create := func(name string) error {
		_, err := pods.Create(t.Context(), Pod(name), metav1.CreateOptions{})
		return err
	}
	proxy.Inject(testcluster.Fault{Match: "^POST .*/pods", Times: 1, Status: http.StatusInternalServerError})
	proxy.Inject(testcluster.Fault{Match: "^POST .*/pods", Times: 1, DropReply: true})
	if err := create("refused"); !apierrors.IsInternalError(err) || len(e.Pods("refused")) != 0 {
		t.Errorf("a refused request gave %v, want a 500 and no pod", err)
	}
	if err := create("lost"); err == nil || len(e.Pods("lost")) != 1 {
		t.Errorf("a dropped reply gave %v, want an error and a pod", err)
	}
	e.Must(create("plain"))
	if got := proxy.Requests("^POST"); len(got) != 3 || !got[1].Faulted || got[2].Faulted {
		t.Errorf("recorded %v, want two faulted requests and a plain one", got)
	}
	proxy.SetReachable(false)
	if create("cut") == nil || len(e.Pods("cut")) != 0 {
		t.Error("a request passed an unreachable proxy")
	}
	proxy.SetReachable(true)
	e.Must(create("back"))
}

func TestResetEmptiesTheCluster(t *testing.T) {
	e := New(t)
	e.Must(e.CreateNamespace(t.Context(), "other"))
	stuck := Pod("stuck")
	stuck.Namespace, stuck.Finalizers = "other", []string{"example.com/never"}
	e.Create(stuck, Deployment("web", 3))
	e.AddPools(Pool{Name: "a", Type: "m6i.large", Replicas: 1})
	e.AwaitReady("", 4)

	e.Must(e.Reset(t.Context()))
	if left := e.Describe(); left != "" {
		t.Errorf("left after a reset:\n%s", left)
	}
	if err := e.Client.Get(t.Context(), client.ObjectKey{Name: "other"}, &corev1.Namespace{}); !apierrors.IsNotFound(err) {
		t.Errorf("reading the namespace gave %v, want NotFound", err)
	}
}

func TestTheClusterOutlivesItsAPIServer(t *testing.T) {
	e := New(t)
	e.AddPools(Pool{Name: "a", Type: "m6i.large"})
	e.StopAPIServer()
	if _, err := e.Kube.Discovery().ServerVersion(); err == nil {
		t.Fatal("a stopped API server answered")
	}
	e.Must(e.StartAPIServer(t.Context()))
	e.Scale("a", 1)
	e.Create(Deployment("web", 1))
	e.AwaitReady("web", 1)
}
