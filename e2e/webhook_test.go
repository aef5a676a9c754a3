package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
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

func newAdmission(t *testing.T, e *harness.Env) admission {
	addresses, err := testcluster.FreeAddresses(1)
	e.Must(err)
	a := admission{e, t, addresses[0], t.TempDir()}
	a.issueCertificate()
	return a
}

// issueCertificate also makes the API server trust the new certificate alone.
func (a admission) issueCertificate() (certificate []byte) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	a.Must(err)
	a.Must(os.WriteFile(filepath.Join(a.certDir, corev1.TLSPrivateKeyKey), key, 0o600))
	a.Must(os.WriteFile(filepath.Join(a.certDir, corev1.TLSCertKey), certificate, 0o600))
	a.ApplyYAML(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: archscaler}
webhooks:
- name: pods.archscaler.io
  clientConfig: {url: "https://%s%s", caBundle: %s}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  timeoutSeconds: 30
`, a.address, webhook.Path, base64.StdEncoding.EncodeToString(certificate)))
	return certificate
}

func (a admission) run() *harness.Controller {
	return a.Run("--webhook-address", a.address, "--webhook-cert-dir", a.certDir)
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
	roots.AppendCertsFromPEM(a.issueCertificate())
	e.Await("the new certificate", func() bool {
		connection, err := tls.Dial("tcp", a.address, &tls.Config{RootCAs: roots})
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
