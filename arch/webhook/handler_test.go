package webhook

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/arch/image"
	"github.com/archscaler/archscaler/internal/testregistry"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHandler knows the images "both" and "amd" by rule.
func newHandler(t testing.TB, inspect bool) *Handler {
	resolver, err := image.NewResolver(t.Context(), image.Access{})
	must(t, err)
	options := arch.DefaultOptions()
	options.Images.Inspect = inspect
	options.Images.Rules = []arch.Rule{{Image: "both", Architectures: arch.AMD64 | arch.ARM64}, {Image: "amd", Architectures: arch.AMD64}}
	options.Webhook.Tolerations = []corev1.Toleration{{Key: "arm"}}
	must(t, resolver.Configure(options))
	return NewHandler(resolver, "scaler")
}

// podOf has the fields of a YAML text, and a container for each image.
func podOf(t testing.TB, fields string, images ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "apps"}}
	must(t, yaml.UnmarshalStrict([]byte(fields), pod))
	for _, image := range images {
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Image: image})
	}
	return pod
}

func reviewOf(t testing.TB, pod *corev1.Pod) (review, object []byte) {
	object, err := json.Marshal(pod)
	must(t, err)
	review, err = json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		UID: "1", Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Operation: admissionv1.Create,
		Namespace: pod.Namespace, Object: runtime.RawExtension{Raw: object},
	}})
	must(t, err)
	return review, object
}

func post(h *Handler, body []byte) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodPost, Path, bytes.NewReader(body)))
	return w
}

func admitted(t testing.TB, h *Handler, pod *corev1.Pod) *corev1.Pod {
	t.Helper()
	body, object := reviewOf(t, pod)
	var review admissionv1.AdmissionReview
	must(t, json.Unmarshal(post(h, body).Body.Bytes(), &review))
	if !review.Response.Allowed || review.Response.UID != "1" {
		t.Fatalf("the response is %+v", review.Response)
	}
	if review.Response.Patch != nil {
		p, err := jsonpatch.DecodePatch(review.Response.Patch)
		must(t, err)
		object, err = p.Apply(object)
		must(t, err)
	}
	var result corev1.Pod
	must(t, json.Unmarshal(object, &result))
	return &result
}

// placement sums up a pod's terms, tolerations and gates.
func placement(pod *corev1.Pod) string {
	var parts []string
	if required := requiredAffinity(pod); required != nil {
		for _, term := range required.NodeSelectorTerms {
			var conditions []string
			for _, r := range append(term.MatchFields, term.MatchExpressions...) {
				conditions = append(conditions, strings.Join(r.Values, ","))
			}
			parts = append(parts, "("+strings.Join(conditions, " & ")+")")
		}
	}
	for _, toleration := range pod.Spec.Tolerations {
		parts = append(parts, "+"+toleration.Key)
	}
	for _, gate := range pod.Spec.SchedulingGates {
		parts = append(parts, gate.Name)
	}
	return strings.Join(parts, " ")
}

func requiring(terms string) string {
	return fmt.Sprintf("spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [%s]}}}}", terms)
}

func in(key, values string) string {
	return fmt.Sprintf("{matchExpressions: [{key: %s, operator: In, values: [%s]}]}", key, values)
}

func notIn(values string) string {
	return fmt.Sprintf("{matchExpressions: [{key: %s, operator: NotIn, values: [%s]}]}", corev1.LabelArchStable, values)
}

func TestNarrowing(t *testing.T) {
	h := newHandler(t, false)
	for _, c := range []struct{ name, fields, image, want string }{
		{"unmarked", "", "both", "(amd64,arm64) +arm"},
		{"no toleration without arm64", "", "amd", "(amd64)"},
		{"unknown", "", "other", ""},
		{"annotated", "metadata: {annotations: {archscaler.io/architectures: arm64}}", "amd", "(arm64) +arm"},
		{"other tolerations", "spec: {tolerations: [{key: gpu}]}", "both", "(amd64,arm64) +gpu +arm"},
		{"pod affinity", "spec: {affinity: {podAntiAffinity: {}}}", "amd", "(amd64)"},
		{"empty node affinity", "spec: {affinity: {nodeAffinity: {}}}", "amd", "(amd64)"},
		{"every term", requiring(in("zone", "a") + ", {matchFields: [{key: metadata.name, operator: In, values: [node]}]}"), "amd", "(a & amd64) (node & amd64)"},
		{"an empty term still matches nothing", requiring("{}, " + in("zone", "a")), "amd", "() (a & amd64)"},
		{"one term names an architecture", requiring(in(corev1.LabelArchStable, "arm64") + ", " + in("zone", "a")), "amd", "(arm64 & amd64) (a & amd64)"},
		{"own affinity", requiring(in(corev1.LabelArchStable, "amd64")), "both", "(amd64)"},
		{"shuns another architecture", requiring(notIn("s390x")), "amd", "(s390x & amd64)"},
		{"shuns amd64", requiring(notIn("amd64")), "amd", "(amd64) +arm"},
		{"shuns arm64", requiring(notIn("arm64")), "both", "(arm64)"},
		{"own selector", "spec: {nodeSelector: {kubernetes.io/arch: arm64}}", "amd", "+arm"},
		{"a selector for an architecture that we do not know", "spec: {nodeSelector: {kubernetes.io/arch: riscv64}}", "both", ""},
		{"Windows", "spec: {os: {name: windows}}", "both", ""},
		{"a gate copied from another pod", "spec: {schedulingGates: [{name: queue}, {name: " + Gate + "}]}", "amd", "(amd64) queue"},
		{"own namespace", "metadata: {namespace: scaler}", "both", ""},
		{"kube-*", "metadata: {namespace: kube-system}", "both", ""},
		{"openshift-*", "metadata: {namespace: openshift-dns}", "both", ""},
		{"DaemonSet", "metadata: {ownerReferences: [{kind: DaemonSet, controller: true}]}", "both", ""},
		{"bound", "spec: {nodeName: node}", "both", ""},
		{"bound after we gated it", "spec: {nodeName: node, schedulingGates: [{name: " + Gate + "}]}", "both", ""},
		{"Multiarch Tuning Operator", "spec: {schedulingGates: [{name: " + tuningGate + "}]}", "both", tuningGate},
	} {
		once := admitted(t, h, podOf(t, c.fields, c.image))
		if got := placement(once); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
		if diff := cmp.Diff(once, admitted(t, h, once), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: a second review changed the pod:\n%s", c.name, diff)
		}
	}
}

func TestASidecarThatIsAddedLaterNarrowsFurther(t *testing.T) {
	h := newHandler(t, false)
	for _, sidecar := range []string{"amd", "unknown"} {
		pod := admitted(t, h, podOf(t, "", "both"))
		pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Image: sidecar})
		if got, want := placement(admitted(t, h, pod)), "(amd64,arm64 & amd64) +arm"; got != want {
			t.Errorf("with the sidecar %s: got %q, want %q", sidecar, got, want)
		}
	}
}

func TestWhichPodsAreGated(t *testing.T) {
	registry, down := testregistry.Start(t), testregistry.Start(t)
	public, _ := registry.Push("public/app:1", "linux/amd64", "linux/arm64")
	private, _ := registry.Push("app:1", "linux/amd64", "linux/arm64")
	registry.Protect("hunter2")
	down.Intercept(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	h := newHandler(t, true)
	for name, afterwards := range map[string]string{public: "(amd64,arm64) +arm", private: Gate, down.Host + "/app:1": ""} {
		pod := podOf(t, "", name)
		if got := placement(admitted(t, h, pod)); got != Gate {
			t.Errorf("%s before its lookup: got %q, want the gate", name, got)
		}
		must(t, h.resolver.Await(t.Context(), []arch.Query{arch.QueryOf(pod)}, nil))
		if got := placement(admitted(t, h, pod)); got != afterwards {
			t.Errorf("%s after its lookup: got %q, want %q", name, got, afterwards)
		}
	}
}

func TestBadRequests(t *testing.T) {
	h := newHandler(t, false)
	for _, body := range []string{"", "{}", "[", `{"request": {"name": "` + strings.Repeat("a", maxReviewSize) + `"}}`} {
		if code := post(h, []byte(body)).Code; code != http.StatusBadRequest {
			t.Errorf("%.20q: got status %d", body, code)
		}
	}
	odd := `{"request": {"operation": "CREATE", "kind": {"kind": "Pod"}, "object": {"spec": 1}}}`
	if reply := post(h, []byte(odd)).Body.String(); !strings.Contains(reply, `"allowed":true`) {
		t.Errorf("a pod that cannot be read got %s", reply)
	}
}

// BenchmarkReview covers all from the request's bytes to those of the reply.
func BenchmarkReview(b *testing.B) {
	registry, h := testregistry.Start(b), newHandler(b, true)
	app, _ := registry.Push("app:1", "linux/amd64", "linux/arm64")
	sidecar, _ := registry.Push("sidecar:1", "linux/amd64", "linux/arm64")
	pod := podOf(b, requiring(in("zone", "a, b")), app, sidecar)
	for i := range 40 {
		pod.Spec.Containers[i%2].Env = append(pod.Spec.Containers[i%2].Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: strings.Repeat("x", 50)})
	}
	must(b, h.resolver.Await(b.Context(), []arch.Query{arch.QueryOf(pod)}, nil))
	if got := placement(admitted(b, h, pod)); got != "(a,b & amd64,arm64) +arm" {
		b.Fatalf("the images are not cached: %s", got)
	}
	body, _ := reviewOf(b, pod)
	b.ReportAllocs()
	for b.Loop() {
		post(h, body)
	}
}
