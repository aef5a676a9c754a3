package source_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWorkloadsStandForTheirMissingPods(t *testing.T) {
	const stored, labelled = `resourceVersion: "7"`, "labels: {app: web}"
	web := func(kind, spec string) string { return workload(kind, "web", "", spec, "1") }
	running := []string{
		workload("Deployment", "web", stored, "replicas: 2", "1"),
		pod("old", ownedBy("ReplicaSet", "web-5d")+", creationTimestamp: 2026-01-01T00:00:00Z", ""),
		pod("new", ownedBy("ReplicaSet", "web-5d")+", creationTimestamp: 2026-02-01T00:00:00Z", ""),
	}
	for name, tc := range map[string]struct {
		input []string
		want  string
	}{
		"one by default":         {[]string{web("Deployment", "")}, "web-0"},
		"none":                   {[]string{web("Deployment", "replicas: 0")}, ""},
		"ReplicaSet":             {[]string{web("ReplicaSet", "replicas: 2")}, "web-0 web-1"},
		"ReplicationController":  {[]string{web("ReplicationController", "replicas: 2"), pod("p", labelled, "")}, "p web-0"},
		"DeploymentConfig":       {[]string{web("DeploymentConfig", "replicas: 2"), pod("p", ownedBy("ReplicationController", "web-3"), "")}, "p web-0"},
		"counted once":           {[]string{web("Deployment", "replicas: 2"), workload("ReplicaSet", "rs", ownedBy("Deployment", "web"), "replicas: 2", "1"), pod("p", ownedBy("ReplicaSet", "rs"), "")}, "p web-0"},
		"adopted ReplicaSet":     {[]string{web("Deployment", ""), web("ReplicaSet", "")}, "web-0"},
		"ReplicaSet missing":     {[]string{web("Deployment", ""), pod("p", ownedBy("ReplicaSet", "web-5d"), "")}, "p"},
		"by selector":            {[]string{web("Deployment", ""), pod("p", labelled, "")}, "p"},
		"someone else's pod":     {[]string{web("Deployment", ""), pod("p", labelled+", "+ownedBy("DaemonSet", "d"), "")}, "p web-0"},
		"another namespace":      {[]string{web("Deployment", ""), pod("p", labelled+", namespace: other", "")}, "web-0"},
		"failed and terminating": {[]string{web("Deployment", ""), pod("f", labelled, "phase: Failed"), pod("t", labelled+", deletionTimestamp: 2026-01-01T00:00:00Z", "")}, "t web-0"},
		"being deleted":          {[]string{workload("Deployment", "web", "deletionTimestamp: 2026-01-01T00:00:00Z", "", "1")}, ""},
		"names in use":           {[]string{web("Deployment", ""), web("Job", ""), web("StatefulSet", ""), pod("web-1", "", "")}, "web-0 web-1 web-2 web-3"},
		"StatefulSet gap":        {[]string{web("StatefulSet", "replicas: 2, ordinals: {start: 4}"), pod("web-5", ownedBy("StatefulSet", "web"), "")}, "web-4 web-5"},
		"Job parallelism":        {[]string{web("Job", "parallelism: 2, completions: 9")}, "web-0 web-1"},
		"Job nearly done":        {[]string{web("Job", "parallelism: 5, completions: 9") + "status: {succeeded: 8}"}, "web-0"},
		"Job done by its pods":   {[]string{web("Job", "completions: 1"), pod("p", ownedBy("Job", "web"), "phase: Succeeded")}, ""},
		"Job queue empty":        {[]string{web("Job", "parallelism: 5") + "status: {succeeded: 1}"}, ""},
		"Job suspended":          {[]string{web("Job", "suspend: true")}, ""},
		"Job failed":             {[]string{web("Job", "") + "status: {conditions: [{type: Failed, status: 'True'}]}"}, ""},
		"CronJob":                {[]string{"apiVersion: batch/v1\nkind: CronJob\nmetadata: {name: web}"}, ""},
		"surge in a dump":        {append([]string{pod("surge", labelled, "")}, running...), "new old surge"},
		"release scales up":      {append([]string{web("Deployment", "replicas: 3")}, running...), "new old web-0"},
		"release scales down":    {append([]string{web("Deployment", "replicas: 1")}, running...), "old"},
		"release resizes":        {append([]string{workload("Deployment", "web", "", "", "2")}, running...), "web-0 web-1"},
		"release of an image":    {append([]string{strings.Replace(web("Deployment", ""), "image: app", "image: next", 1)}, running...), "new old"},
		"StatefulSet scales down": {[]string{
			web("StatefulSet", "replicas: 1"), workload("StatefulSet", "web", stored, "replicas: 2", "1"), pod("web-0", labelled, ""), pod("web-1", labelled, ""),
		}, "web-0"},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := mustLoad(t, text(tc.input...))
			if pods := got.names("Pod default/"); pods != tc.want {
				t.Errorf("got pods %q, want %q", pods, tc.want)
			}
			slices.Reverse(tc.input)
			if reversed, _ := mustLoad(t, text(tc.input...)); !cmp.Equal(got.objects, reversed.objects) {
				t.Errorf("the order matters:\n%s", cmp.Diff(got.objects, reversed.objects))
			}
		})
	}
}

func TestStatefulSetPodsGetTheirOwnClaims(t *testing.T) {
	got, _ := mustLoad(t, text(
		workload("StatefulSet", "db", "", "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}]", "1"),
		"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data-db-0}\nspec: {volumeName: kept}",
		"apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}}",
	))
	for _, name := range []string{"db-0", "db-1"} {
		pod := got.pod(t, "default/"+name)
		if v := pod.Spec.Volumes; len(v) != 1 || v[0].PersistentVolumeClaim.ClaimName != "data-"+name {
			t.Errorf("%s has volumes %v", name, v)
		}
		if owner := metav1.GetControllerOf(pod); owner == nil || owner.Kind != "StatefulSet" || owner.Name != "db" {
			t.Errorf("%s has the controller %v", name, owner)
		}
	}
	claim := func(name string) corev1.PersistentVolumeClaimSpec {
		return got.get("PersistentVolumeClaim default/" + name).(*corev1.PersistentVolumeClaim).Spec
	}
	if old, made := claim("data-db-0"), claim("data-db-1"); old.VolumeName != "kept" || *made.StorageClassName != "gp3" {
		t.Errorf("got claims %v and %v, want the bound one and one of class gp3", old, made)
	}
}

const limitRange = "apiVersion: v1\nkind: LimitRange\nmetadata: {name: l}\nspec: {limits: [{type: Container, default: {memory: 1Gi}}]}"

func TestOnlyNewPodsAreAdmitted(t *testing.T) {
	got, _ := mustLoad(t, text(
		pod("new", "", ""), pod("stored", `resourceVersion: "1"`, ""), workload("DaemonSet", "agent", `resourceVersion: "1"`, "", "1"), limitRange,
		"apiVersion: v1\nkind: Namespace\nmetadata: {name: default, annotations: {openshift.io/node-selector: team=a}}",
	))
	describe := func(spec corev1.PodSpec) string {
		return spec.Containers[0].Resources.Requests.Memory().String() + spec.NodeSelector["team"]
	}
	daemon := got.get("DaemonSet default/agent").(*appsv1.DaemonSet).Spec.Template.Spec
	specs := []string{describe(got.pod(t, "default/new").Spec), describe(got.pod(t, "default/stored").Spec), describe(daemon)}
	if diff := cmp.Diff([]string{"1Gia", "0", "1Gia"}, specs); diff != "" {
		t.Errorf("memory and team of a new pod, a stored pod and a daemon (-want +got):\n%s", diff)
	}
}
