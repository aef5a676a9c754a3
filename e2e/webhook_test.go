package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/arch/webhook"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
	"github.com/archscaler/archscaler/internal/testregistry"
)

// admission is the webhook's place in a test cluster.
type admission struct {
	*harness.Env
	t                *testing.T
	address, certDir string
}

var webhookValues = []string{"webhook.enabled=true", "webhook.issuer=helm", "webhook.timeoutSeconds=30", "inspection.enabled=true"}

func newAdmission(t *testing.T, e *harness.Env) admission {
	addresses, err := testcluster.FreeAddresses(1)
	e.Must(err)
	// No pod runs here, so the chart's Service is replaced by one that leads to this machine.
	e.Create(&corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: testcluster.PoolNamespace, Name: "archscaler-webhook"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	})
	a := admission{e, t, addresses[0], t.TempDir()}
	a.install()
	return a
}

func rendered[T any](t *testing.T, objects []*unstructured.Unstructured, kind, name string) (object T) {
	t.Helper()
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind && o.GetName() == name })
	if i < 0 {
		t.Fatalf("the chart has no %s %s", kind, name)
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[i].Object, &object, true); err != nil {
		t.Fatal(err)
	}
	return object
}

// install applies the chart's webhook with a new certificate, and returns its authority.
func (a admission) install() (authority []byte) {
	objects, err := testcluster.RenderChart(a.t.Context(), webhookValues...)
	a.Must(err)
	for file, content := range rendered[corev1.Secret](a.t, objects, "Secret", "archscaler-webhook-own-tls").Data {
		a.Must(os.WriteFile(filepath.Join(a.certDir, file), content, 0o600))
	}
	config := rendered[admissionv1.MutatingWebhookConfiguration](a.t, objects, "MutatingWebhookConfiguration", "archscaler")
	target := config.Webhooks[0].ClientConfig
	target.Service.Port = new(int32(netip.MustParseAddrPort(a.address).Port()))
	manifest, err := json.Marshal(config)
	a.Must(err)
	a.ApplyYAML(string(manifest))
	return target.CABundle
}

func (a admission) run() *harness.Controller {
	return a.RunAs(a.ChartAccount(webhookValues...), "run", "--webhook-address", a.address, "--webhook-cert-dir", a.certDir)
}

// narrows tries a pod that needs no lookup, and stores nothing.
func (a admission) narrows() bool {
	pod := harness.Pod("probe", harness.Annotated(arch.Annotation, "arm64"))
	a.Must(a.Client.Create(a.t.Context(), pod, client.DryRunAll))
	return pod.Spec.Affinity != nil
}

func (a admission) expectOn(pool, narrowedTo, app string, replicas int) {
	a.t.Helper()
	for _, pod := range a.AwaitReady(app, replicas) {
		if got, to := a.PoolOf(pod.Spec.NodeName), pod.Annotations[webhook.NarrowedAnnotation]; got != pool || to != narrowedTo {
			a.t.Errorf("%s is in the pool %s and narrowed to %q, want %s and %q", pod.Name, got, to, pool, narrowedTo)
		}
	}
}

func isGated(pod corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: webhook.Gate})
}

func TestTheWebhook(t *testing.T) {
	e := harness.New(t)
	a, registry := newAdmission(t, e), testregistry.Start(t)
	both, _ := registry.Push("public/both:1", "linux/amd64", "linux/arm64")
	private, _ := registry.Push("team/both:1", "linux/amd64", "linux/arm64")
	amdOnly := registry.PushSingle("public/amd:1", "linux/amd64")
	late := registry.PushSingle("public/late:1", "linux/amd64")
	e.Create(pullSecret(testcluster.AppNamespace, "login", registry.Protect("team")))
	e.AddPools(harness.Pool{Name: "arm", Type: "m7g.xlarge"}, harness.Pool{Name: "amd", Type: "m6i.xlarge"})
	e.SetConfig("arch: {images: {inspect: true, maxWait: 1m}, webhook: {tolerations: [{key: arm, operator: Exists}]}}")
	controller := a.run()
	e.Await("the webhook", a.narrows)

	t.Log("two-platform images get the cheaper pool")
	inZone := func(t *corev1.PodTemplateSpec) {
		harness.Arch("us-east-1a")(t)
		t.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms[0].MatchExpressions[0].Key = corev1.LabelTopologyZone
	}
	e.Create(harness.Deployment("both", 3, withImage(both)), harness.Deployment("private", 2, withImage(private), withPullSecret("login"), inZone))
	a.expectOn("arm", "amd64,arm64", "both", 3)
	a.expectOn("arm", "amd64,arm64", "private", 2)
	if n := registry.Count("/public/both/manifests/"); n != 1 {
		t.Errorf("one image took %d lookups", n)
	}

	t.Log("an amd64 image leaves the free room on arm64 alone")
	e.Create(harness.Deployment("amd", 3, withImage(amdOnly)))
	a.expectOn("amd", "amd64", "amd", 3)

	t.Log("the next controller finishes with the pods of one that was killed")
	registry.Hang()
	e.Create(harness.Deployment("late", 4, withImage(late)))
	e.Await("the gates in the metrics", func() bool {
		return len(e.Pods("late")) == 4 && !strings.Contains(controller.Get("/metrics"), "archscaler_oldest_gated_pod_age_seconds 0\n")
	})
	controller.Kill()
	if a.narrows() || !isGated(e.Pods("late")[0]) {
		t.Error("without the controller, new pods must pass unchanged and gated ones stay")
	}
	registry.Resume()
	controller.Restart()
	a.expectOn("amd", "amd64", "late", 4)

	t.Log("a registry that hangs keeps a pod only for maxWait")
	e.SetConfig("arch: {images: {inspect: true, maxWait: 1s}}")
	e.Await("the new config", func() bool { return strings.Count(controller.Log(), "loaded the config") == 3 })
	registry.Hang()
	stuck := harness.Pod("stuck", withImage(registry.Host+"/public/stuck:1"), harness.Requests("3400m", "1Gi"))
	if e.Create(stuck); !isGated(*stuck) {
		t.Error("the pod got no gate")
	}
	a.expectOn("amd", "", "stuck", 1)

	t.Log("a renewed certificate is served")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(a.install())
	e.Await("the new certificate", func() bool {
		connection, err := tls.Dial("tcp", a.address, &tls.Config{RootCAs: roots, ServerName: "archscaler-webhook." + testcluster.PoolNamespace + ".svc"})
		return err == nil && connection.Close() == nil
	})

	t.Log("the Multiarch Tuning Operator comes first")
	e.Await("the webhook", a.narrows)
	e.ApplyYAML(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusterpodplacementconfigs.multiarch.openshift.io}
spec:
  group: multiarch.openshift.io
  scope: Cluster
  names: {kind: ClusterPodPlacementConfig, plural: clusterpodplacementconfigs}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: multiarch.openshift.io/v1beta1, kind: ClusterPodPlacementConfig, metadata: {name: cluster}}
`)
	controller.Stop()
	controller.Restart()
	controller.AwaitLog("leaves pods to the Multiarch Tuning Operator")
	if a.narrows() {
		t.Error("a pod was narrowed")
	}
}

// frozenAffinity refuses to let the pod "frozen" gain an affinity.
const frozenAffinity = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: frozen}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}]
  validations: [{expression: "object.metadata.name != 'frozen' || !has(object.spec.affinity)"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: frozen}
spec: {policyName: frozen, validationActions: [Deny]}
`

func TestTheLeaderLiftsTheGatesOfAFollower(t *testing.T) {
	e := harness.New(t)
	a, registry := newAdmission(t, e), testregistry.Start(t)
	e.ApplyYAML(frozenAffinity)
	e.SetConfig("arch: {images: {inspect: true, maxWait: 1m}}")
	account := e.ChartAccount(webhookValues...)
	leader := e.RunAs(account, "run", "--leader-elect")
	leader.AwaitLog("leading")
	follower := e.RunAs(account, "run", "--leader-elect", "--webhook-address", a.address, "--webhook-cert-dir", a.certDir)
	e.Await("the webhook", a.narrows)
	e.Await("the policy", func() bool {
		return apierrors.IsInvalid(e.Client.Create(t.Context(), harness.Pod("frozen", harness.Arch("amd64")), client.DryRunAll))
	})

	const note = "example.test/note"
	for name, narrowedTo := range map[string]string{"noted": "amd64", "frozen": ""} {
		pod := harness.Pod(name, withImage(registry.PushSingle(name+":1", "linux/amd64")), harness.Annotated(note, "kept"))
		if e.Create(pod); !isGated(*pod) {
			t.Fatalf("%s got no gate", name)
		}
		e.Await("the gate of "+name+" to be lifted", func() bool { return !slices.ContainsFunc(e.Pods(name), isGated) })
		got := e.Pods(name)[0]
		if got.Annotations[note] != "kept" || got.Annotations[webhook.NarrowedAnnotation] != narrowedTo || (got.Spec.Affinity != nil) != (narrowedTo != "") {
			t.Errorf("%s has the annotations %v and the affinity %v, want its own kept and to be narrowed to %q", name, got.Annotations, got.Spec.Affinity, narrowedTo)
		}
	}
	leader.AwaitLog("Lifted the gate without narrowing the pod")
	follower.AwaitLog("Updated current TLS certificate")
}

func TestTheChartServesTheWebhookOnlyWhenAsked(t *testing.T) {
	render := func(values ...string) []*unstructured.Unstructured {
		objects, err := testcluster.RenderChart(t.Context(), values...)
		if err != nil {
			t.Fatal(err)
		}
		return objects
	}
	for _, values := range [][]string{nil, {"webhook.enabled=true", "dryRun=true"}} {
		for _, object := range render(values...) {
			text, _ := object.MarshalJSON()
			if object.GetKind() != "PrometheusRule" && (strings.Contains(string(text), "webhook") || strings.Contains(string(text), `"secrets"`)) {
				t.Errorf("with the values %q, the chart has %s", values, text)
			}
		}
	}

	objects := render("webhook.enabled=true")
	pod := rendered[appsv1.Deployment](t, objects, "Deployment", "archscaler").Spec.Template.Spec
	service := rendered[corev1.Service](t, objects, "Service", "archscaler-webhook")
	flags := map[string]string{}
	for _, arg := range pod.Containers[0].Args {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	if got, want := flags["--webhook-address"], ":"+service.Spec.Ports[0].TargetPort.String(); got != want {
		t.Errorf("the webhook listens on %q, and the Service leads to %q", got, want)
	}
	issued := service.Annotations["service.beta.openshift.io/serving-cert-secret-name"]
	if secret := volumeOf(pod, flags["--webhook-cert-dir"]+"/tls.crt").Secret; secret == nil || secret.SecretName != issued {
		t.Errorf("the certificate comes from %v, and is issued to %q", secret, issued)
	}
	config := rendered[admissionv1.MutatingWebhookConfiguration](t, objects, "MutatingWebhookConfiguration", "archscaler")
	if config.Annotations["service.beta.openshift.io/inject-cabundle"] != "true" {
		t.Error("nobody gives the API server the authority")
	}
}
