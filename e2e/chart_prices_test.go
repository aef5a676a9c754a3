package e2e

import (
	"path"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/archscaler/archscaler/internal/testcluster"
)

func TestTheChartMountsTheCredentialsThatItRequests(t *testing.T) {
	for _, mode := range []string{"expander.enabled=false", "expander.enabled=true"} {
		objects, err := testcluster.RenderChart(t.Context(), mode, "aws.credentialsRequest=true", "aws.roleARN=arn:role", "env[0].name=A", "env[0].value=b")
		if err != nil {
			t.Fatal(err)
		}
		only := func(kind string) map[string]any {
			found := slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
			if len(found) != 1 {
				t.Fatalf("%s: got %d of %s", mode, len(found), kind)
			}
			return found[0].Object
		}
		requested := func(fields ...string) string {
			value, _, _ := unstructured.NestedString(only("CredentialsRequest"), append([]string{"spec"}, fields...)...)
			return value
		}
		var deployment appsv1.Deployment
		if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(only("Deployment"), &deployment, true); err != nil {
			t.Fatal(err)
		}
		pod := deployment.Spec.Template.Spec
		env := pod.Containers[0].Env
		if len(env) != 2 || env[0].Name != "AWS_SHARED_CREDENTIALS_FILE" || env[1].Name != "A" {
			t.Fatalf("%s: got variables %v", mode, env)
		}
		if secret := volumeOf(pod, env[0].Value).Secret; secret == nil || secret.SecretName != requested("secretRef", "name") {
			t.Errorf("%s: the credentials come from %v", mode, secret)
		}
		if token := volumeOf(pod, requested("cloudTokenPath")).Projected; token == nil || token.Sources[0].ServiceAccountToken.Audience != "openshift" {
			t.Errorf("%s: the token comes from %v", mode, token)
		}
		accounts, _, _ := unstructured.NestedStringSlice(only("CredentialsRequest"), "spec", "serviceAccountNames")
		if role := requested("providerSpec", "stsIAMRoleARN"); role != "arn:role" || !slices.Contains(accounts, pod.ServiceAccountName) {
			t.Errorf("%s: the role %q is for %v, and the pod runs as %s", mode, role, accounts, pod.ServiceAccountName)
		}
	}
}

// volumeOf returns the volume that is mounted as a file's folder.
func volumeOf(pod corev1.PodSpec, file string) corev1.Volume {
	for _, mount := range pod.Containers[0].VolumeMounts {
		for _, volume := range pod.Volumes {
			if mount.MountPath == path.Dir(file) && mount.Name == volume.Name {
				return volume
			}
		}
	}
	return corev1.Volume{}
}
