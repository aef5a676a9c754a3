package webhook

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/arch/image"
)

// maxReviewSize is above the 3 MiB that the API server takes in a request.
const maxReviewSize = 7 << 20

// Handler answers admission reviews of new pods. It never waits for a registry
// and never refuses a pod.
type Handler struct {
	resolver  *image.Resolver
	namespace string
	// deferring is set while the Multiarch Tuning Operator places pods.
	deferring atomic.Bool
}

// NewHandler returns a handler that leaves the pods of namespace alone.
func NewHandler(resolver *image.Resolver, namespace string) *Handler {
	return &Handler{resolver: resolver, namespace: namespace}
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewSize)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "the body must be an AdmissionReview with a request", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: h.admit(review.Request)})
}

func (h *Handler) admit(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: true}
	var pod corev1.Pod
	if request.Operation != admissionv1.Create || request.Kind.Kind != "Pod" || json.Unmarshal(request.Object.Raw, &pod) != nil {
		return response
	}
	// A pod that is skipped still loses our gate: the API server would refuse one
	// to which a later webhook has given a node.
	var c change
	if pod.Namespace = request.Namespace; !h.skips(&pod) {
		// Anyone who can reach us can claim any namespace. So what only a namespace's
		// credentials reveal is left to the Keeper, which writes it to the real pod.
		c = decide(&pod, h.resolver.Options(), h.resolver.JudgeOpenly)
	}
	if c.problem != "" {
		response.Warnings = []string{"archscaler: " + c.problem}
	}
	if p := patchFor(&pod, c); len(p) > 0 {
		if data, err := json.Marshal(p); err == nil {
			response.Patch, response.PatchType = data, new(admissionv1.PatchTypeJSONPatch)
		}
	}
	return response
}

func (h *Handler) skips(pod *corev1.Pod) bool {
	namespace, owner := pod.Namespace, metav1.GetControllerOfNoCopy(pod)
	return namespace == h.namespace || namespace == "openshift" ||
		strings.HasPrefix(namespace, "kube-") || strings.HasPrefix(namespace, "openshift-") ||
		owner != nil && owner.Kind == "DaemonSet" ||
		pod.Spec.NodeName != "" ||
		h.deferring.Load() || tuned(pod)
}
