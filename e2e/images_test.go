package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/core/portability"
	"github.com/archscaler/archscaler/internal/testcluster"
	"github.com/archscaler/archscaler/internal/testcluster/harness"
	"github.com/archscaler/archscaler/internal/testregistry"
)

func withImage(name string) harness.PodOption {
	return func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = name }
}

func withPullSecret(name string) harness.PodOption {
	return func(t *corev1.PodTemplateSpec) {
		t.Spec.ImagePullSecrets = append(t.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
}

func pullSecret(namespace, name string, config []byte) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Type:       corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: config},
	}
}

func commandOutput(e *harness.Env, args ...string) string {
	var stderr strings.Builder
	command := exec.Command(e.Program(), append(args, "--kubeconfig", e.Kubeconfig(e.Config))...)
	command.Stderr = &stderr
	out, err := command.Output()
	if err != nil {
		e.Must(fmt.Errorf("archscaler %s: %w: %s", args, err, &stderr))
	}
	return string(out)
}

func TestImagesAreReachedAsNodesReachThem(t *testing.T) {
	e := harness.New(t)
	private, source, mirror := testregistry.Start(t), testregistry.Start(t), testregistry.StartTLS(t)
	secretImage, _ := private.Push("team/app:1", "linux/amd64", "linux/arm64")
	_, digest := mirror.Push("by-digest/app:1", "linux/amd64", "linux/arm64")
	mirror.Push("by-policy/app:1", "linux/amd64", "linux/arm64")
	mirror.PushSingle("by-tag/app:1", "linux/amd64")
	e.Must(e.InstallOpenShiftCRD(t.Context(), "operator/v1alpha1", "imagecontentsourcepolicies"))
	for _, resource := range []string{"images", "imagedigestmirrorsets", "imagetagmirrorsets"} {
		e.Must(e.InstallOpenShiftCRD(t.Context(), "config/v1", resource))
	}
	e.ApplyYAML(fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-config}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: rivals}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: apps, name: puller}, imagePullSecrets: [{name: login}]}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: openshift-config, name: registry-cas}, data: {%[3]q: %[4]q}}
---
{apiVersion: config.openshift.io/v1, kind: Image, metadata: {name: cluster}, spec: {additionalTrustedCA: {name: registry-cas}}}
---
{apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, metadata: {name: digests},
 spec: {imageDigestMirrors: [{source: "%[1]s/vendor", mirrors: ["%[2]s/empty", "%[2]s/by-digest"], mirrorSourcePolicy: NeverContactSource}]}}
---
{apiVersion: config.openshift.io/v1, kind: ImageTagMirrorSet, metadata: {name: tags},
 spec: {imageTagMirrors: [{source: "%[1]s/vendor", mirrors: ["%[2]s/by-tag"], mirrorSourcePolicy: NeverContactSource}]}}
---
{apiVersion: operator.openshift.io/v1alpha1, kind: ImageContentSourcePolicy, metadata: {name: old},
 spec: {repositoryDigestMirrors: [{source: "%[1]s/old", mirrors: ["%[2]s/by-policy"]}]}}
`, source.Host, mirror.Host, strings.Replace(mirror.Host, ":", "..", 1), mirror.CA))
	e.Create(pullSecret("openshift-config", "pull-secret", mirror.Protect("global")), pullSecret(testcluster.AppNamespace, "login", private.Protect("team")))

	asPuller := func(t *corev1.PodTemplateSpec) { t.Spec.ServiceAccountName = "puller" }
	rival := harness.Deployment("rival", 1, withImage(secretImage), withPullSecret("login"))
	rival.Namespace = "rivals"
	e.Create(rival,
		harness.Deployment("own-secret", 1, withImage(secretImage), withPullSecret("absent"), withPullSecret("login")),
		// A pod with a secret of its own is not given those of its account.
		harness.Deployment("account-secret", 1, withImage(secretImage), asPuller, withPullSecret("absent")),
		harness.Deployment("by-digest", 1, withImage(source.Host+"/vendor/app@"+digest)),
		harness.Deployment("by-policy", 1, withImage(source.Host+"/old/app@"+digest)),
		harness.Deployment("by-tag", 1, withImage(source.Host+"/vendor/app:1")),
		harness.Deployment("not-mirrored", 1, withImage(source.Host+"/vendor/other:1")))
	e.AddPools(harness.Pool{Name: "arm", Type: "m7g.xlarge"}, harness.Pool{Name: "amd", Type: "m6i.xlarge"})
	e.AwaitUnschedulable("", 7)

	commandOutput(e, "arch")
	if n := private.Count() + mirror.Count(); n != 0 {
		t.Errorf("%d requests were sent with inspection off", n)
	}
	var survey portability.Survey
	e.Must(json.Unmarshal([]byte(commandOutput(e, "arch", "--inspect", "-o", "json")), &survey))
	got := map[string]portability.Status{}
	for _, workload := range survey.Workloads {
		got[workload.Name] = workload.Status
	}
	want := "map[account-secret:Portable by-digest:Portable by-policy:Portable by-tag:HeldByImage not-mirrored:Unknown own-secret:Portable rival:Unknown]"
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s; the images are %+v", got, want, survey.Images)
	}
	if n := source.Count(); n != 0 {
		t.Errorf("the mirrored registry got %d requests", n)
	}
	if text := commandOutput(e, "arch", "--inspect"); !strings.Contains(text, "1 image to rebuild") || !strings.Contains(text, "answered 401") {
		t.Errorf("the report lacks the image to rebuild, or the refusal:\n%s", text)
	}
}

func TestPlanningByImageWithoutTheWebhook(t *testing.T) {
	e := harness.New(t)
	registry := testregistry.Start(t)
	both, _ := registry.Push("both:1", "linux/amd64", "linux/arm64")
	e.AddPools(harness.Pool{Name: "arm", Type: "m7g.xlarge"}, harness.Pool{Name: "amd", Type: "m6i.xlarge"})
	large := harness.Requests("3", "1Gi")
	e.Create(harness.Deployment("inspected", 1, large, withImage(both)),
		harness.Deployment("refused", 1, large, withImage(registry.Host+"/absent:1")),
		harness.Deployment("ruled", 1, large, withImage(registry.Host+"/ruled:1")),
		harness.Deployment("annotated", 1, large, withImage(registry.Host+"/annotated:1"), harness.Annotated(arch.Annotation, "amd64,arm64")))
	e.AwaitUnschedulable("", 4)

	const rules = "rules: [{image: '.*/ruled:.*', architectures: [amd64, arm64]}]"
	bought := func(flags ...string) string {
		var p struct {
			ScaleUp []struct {
				Pool string
				To   int
			}
		}
		e.Must(json.Unmarshal([]byte(commandOutput(e, append([]string{"plan", "-o", "json"}, flags...)...)), &p))
		sizes := map[string]int{}
		for _, growth := range p.ScaleUp {
			sizes[growth.Pool] = growth.To
		}
		return fmt.Sprint(sizes)
	}
	e.SetConfig("arch: {images: {" + rules + "}}")
	if got := bought(); got != "map[amd:2 arm:2]" || registry.Count() != 0 {
		t.Errorf("with inspection off, plan buys %s after %d requests", got, registry.Count())
	}
	if got := bought("--inspect"); got != "map[amd:1 arm:3]" {
		t.Errorf("with inspection on, plan buys %s", got)
	}

	// The passes go on while the registry hangs, and buy for the pods that need no lookup.
	registry.Hang()
	e.SetConfig("arch: {images: {inspect: true, maxWait: 1m, " + rules + "}}")
	e.RunAs(e.ChartAccount("inspection.enabled=true"), "run")
	e.AwaitReplicas("arm", 2)
	registry.Resume()
	e.AwaitReady("", 4)
	if arm, amd := e.Replicas("arm"), e.Replicas("amd"); arm != 3 || amd != 1 {
		t.Errorf("run bought %d arm64 and %d amd64 nodes, want 3 and 1", arm, amd)
	}
}
