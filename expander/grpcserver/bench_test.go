package grpcserver

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	client "github.com/archscaler/archscaler/internal/expanderclient"
)

// deployed makes a pod as bulky as one that an API server returns.
func deployed(i, kinds int) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		app := fmt.Sprint("app-", i%kinds)
		pod.Name, pod.Namespace, pod.UID = fmt.Sprint(app, "-7c9d8f6b5-", i), "production", "0b5e2c1a-6f1d-4c7e-9a3b-8d2f4e6a1c90"
		pod.Labels = map[string]string{"app": app, "pod-template-hash": "7c9d8f6b5", "team": "payments"}
		pod.Annotations = map[string]string{"openshift.io/scc": "restricted-v2", "checksum/config": strings.Repeat("f", 64)}
		pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: app + "-7c9d8f6b5", UID: pod.UID}}
		c := &pod.Spec.Containers[0]
		c.Name, c.Image, c.Resources.Requests = app, "registry.example/"+app+":v1.2.3", list(fmt.Sprint(100+i%kinds, "m"), "512Mi")
		c.Env = slices.Repeat([]corev1.EnvVar{{Name: "SERVICE_ADDRESS", Value: "https://service.production.svc.cluster.local"}}, 10)
		c.VolumeMounts = []corev1.VolumeMount{{Name: "kube-api-access", MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
		pod.Spec.Tolerations = slices.Repeat([]corev1.Toleration{{Key: corev1.TaintNodeNotReady, Operator: "Exists", Effect: "NoExecute"}}, 2)
		pod.Status.Conditions = []corev1.PodCondition{{Type: "PodScheduled", Status: "False", Reason: "Unschedulable", Message: strings.Repeat("Insufficient cpu. ", 8)}}
	}
}

// BenchmarkBestOptions times a whole call of 100 options with 5,000 pods each,
// both ends of TLS included, but not the client's encoding.
func BenchmarkBestOptions(b *testing.B) {
	for _, kinds := range []int{50, 5000} {
		b.Run(fmt.Sprint("kinds=", kinds), func(b *testing.B) {
			var pending []*corev1.Pod
			for i := range 5000 {
				pending = append(pending, pods(1, portable, deployed(i, kinds))...)
			}
			var options []client.Option
			for i := range 99 {
				option := templated(fmt.Sprint("group-", i), map[string]string{corev1.LabelInstanceTypeStable: "m6i.xlarge"})
				option.Pods = pending
				options = append(options, option)
			}
			s, request := serve(b, 1<<30), client.Bytes.Encode(b, append(options, offer(pending, "arm")...)...)
			b.SetBytes(int64(len(request)))
			before := cpuTime(b)
			for b.Loop() {
				s.want(b, request, "arm")
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "CPU-s/op")
			b.ReportMetric(float64(len(request))/(1<<20), "MiB/request")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N)/callDeadline.Seconds(), "of-deadline")
		})
	}
}

// cpuTime, unlike the clock, leaves out what else the machine does.
func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
