package webhook

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/klog/v2"
)

// tuningGate is that of the Multiarch Tuning Operator.
const tuningGate = "multiarch.openshift.io/scheduling-gate"

// The operator places pods while the object "cluster" of this resource exists.
var tuningConfigs = schema.GroupVersionResource{Group: "multiarch.openshift.io", Version: "v1beta1", Resource: "clusterpodplacementconfigs"}

// tuned reports whether the operator has taken a pod on.
func tuned(pod *corev1.Pod) bool { return gateIndex(pod, tuningGate) >= 0 }

// checkTuning finds out whether the operator runs. Its gate alone would tell
// only if its webhook were called before ours.
func (h *Handler) checkTuning(ctx context.Context, client dynamic.Interface) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	log := klog.FromContext(ctx)
	_, err := client.Resource(tuningConfigs).Get(ctx, "cluster", metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		log.Error(err, "Cannot tell whether the Multiarch Tuning Operator runs")
		return
	}
	if runs := err == nil; h.deferring.Swap(runs) != runs {
		log.Info("The webhook leaves pods to the Multiarch Tuning Operator while that runs", "runs", runs)
	}
}
