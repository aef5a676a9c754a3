package source_test

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/archscaler/archscaler/cluster/source"
)

const (
	podA = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "500m"}}}]}}`
	podB = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}, "spec": {"priority": 2}}`

	twoPods = `apiVersion: v1
kind: Pod
metadata:
  name: a
spec:
  containers:
  - name: c
    resources:
      requests:
        cpu: 500m
---
apiVersion: v1
kind: Pod
metadata: {name: b}
spec: {priority: 2}
`
	machineSet = "apiVersion: machine.openshift.io/v1beta1\nkind: MachineSet\nmetadata:\n  name: %s\nspec:\n  replicas: %s\n"
)

func gzipped(content string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return out.String()
}

func archive(t *testing.T, dir string) string {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	if err := errors.Join(w.AddFS(os.DirFS(dir)), w.Close()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryWayToSaveAFileGivesTheSameObjects(t *testing.T) {
	utf16 := func(order unicode.Endianness, s string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return encoded
	}
	bare := strings.NewReplacer(`"apiVersion": "v1", "kind": "Pod", `, "").Replace
	list := `{"apiVersion": "v1", "items": [` + podA + ",\n" + podB + `], "kind": "List"}`
	long := "# " + strings.Repeat("x", 3<<20) + "\n"
	want, _ := mustLoad(t, text(twoPods))
	for name, content := range map[string]string{
		"CRLF":                   strings.ReplaceAll(twoPods, "\n", "\r\n"),
		"CR":                     strings.ReplaceAll(twoPods, "\n", "\r"),
		"byte-order mark":        "\ufeff" + twoPods,
		"joined files with BOMs": "\ufeff" + strings.Replace(twoPods, "---\n", "---\n\ufeff", 1),
		"UTF-16 YAML":            utf16(unicode.LittleEndian, twoPods),
		"UTF-16 JSON":            utf16(unicode.BigEndian, list),
		"Latin-1 comment":        strings.Replace(twoPods, "spec:\n", "spec: # caf\xe9\n", 1),
		"empty documents":        "%YAML 1.1\n---\n# Source: none\n---\n\n--- # next\n" + twoPods + "...\n---\nnull\n---",
		"number as quantity":     strings.Replace(twoPods, "500m", "0.5", 1),
		"integer with a point":   podA + strings.Replace(podB, "2", "2.0", 1),
		"JSON list":              list,
		"JSON array":             "[" + podA + "," + podB + "]",
		"JSON lines":             podA + "\n" + podB + "\n",
		"JSON with separators":   podA + "\n---\n" + podB,
		"flow YAML":              "{apiVersion: v1, kind: List, items: [" + podA + "," + podB + "]}",
		"list in a list":         `{"kind": "List", "items": [` + list + `]}`,
		"typed JSON list":        `{"items": [` + bare(podA) + "," + bare(podB) + `], "apiVersion": "v1", "kind": "PodList"}`,
		"typed YAML list":        "apiVersion: v1\nitems:\n- " + bare(podA) + "\n- " + bare(podB) + "\nkind: PodList\n",
		"long typed YAML list":   "apiVersion: v1\nitems:\n  - " + bare(podA) + "\n" + long + "  - " + bare(podB) + "\nkind: PodList\n",
		"anchors across items":   "kind: List\nitems:\n- " + strings.Replace(podA, `"v1"`, "&v v1", 1) + "\n- " + strings.Replace(podB, `"v1"`, "*v ", 1),
		"duplicates":             twoPods + "---\n" + list,
		"gzip":                   gzipped(list),
		"tar":                    archive(t, folder(t, map[string]string{"x/pods.yml": twoPods})),
	} {
		t.Run(name, func(t *testing.T) {
			got, summary := mustLoad(t, text(content))
			if diff := gocmp.Diff(want.objects, got.objects); diff != "" || len(summary.Warnings) > 0 {
				t.Errorf("warnings %q, objects (-want +got):\n%s", summary.Warnings, diff)
			}
		})
	}
}

func TestMustGather(t *testing.T) {
	dir := folder(t, map[string]string{
		"image/namespaces/default/core/pods.yaml":      "---\napiVersion: v1\nitems:\n- " + podA + "\n- " + podB + "\nkind: PodList\n",
		"image/namespaces/default/pods/a/a.yaml":       podA,
		"image/namespaces/default/pods/a/current.log":  "kind: Pod\n\x00",
		"image/namespaces/default/apps/daemonset.yaml": "apiVersion: apps/v1\nitems: null\nkind: DaemonSetList\n",
		"image/namespaces/default/core/other.yaml":     "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: x}\ndata: {a: '{{ b }}'}\n---\napiVersion: example.com/v1beta2\nkind: MachineSet\n",
		"image/audit_logs/audit.log.gz":                gzipped("{}"),
		"image/etcd_info/health.json":                  `[{"health": true}]`,
		"image/monitoring/rules.json":                  `{"status": "succ`,
		"image/monitoring/empty.json":                  "",
		"image/._pods.yaml":                            "\x00\x05apiVersion",
	})
	packed := filepath.Join(folder(t, map[string]string{"must-gather.tar.gz": gzipped(archive(t, dir))}), "must-gather.tar.gz")
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{dir, packed, link} {
		_, got := mustLoad(t, source.Input{Paths: []string{path}})
		wantWords(t, strings.Join(got.Warnings, "\n"), "rules.json", "passed over")
		got.Warnings = nil
		want := source.Summary{
			Read:            map[string]int{"Pod": 2},
			PassedOver:      map[string]int{"ConfigMap": 1, "MachineSet.example.com": 1, "(no kind)": 1},
			Duplicates:      1,
			FilesPassedOver: 4,
		}
		if diff := gocmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", path, diff)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	web := func(spec, cpu string) string { return workload("Deployment", "web", "", spec, cpu) }
	block := "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: web\nspec:\n  replicas: "
	zipped := gzipped(twoPods)
	for name, tc := range map[string]struct {
		content string
		words   []string
	}{
		"quantity":              {web("", "lots"), []string{"Deployment web", `spec.template.spec.containers[0].resources.requests.cpu cannot be "lots"`}},
		"map for a list":        {strings.Replace(podB, `"priority": 2`, `"containers": {"name": "c"}`, 1), []string{"Pod b", "spec.containers cannot be"}},
		"negative request":      {web("", "-1"), []string{"Deployment web", "negative"}},
		"negative replicas":     {web("replicas: -1", "1"), []string{"Deployment default/web", "negative"}},
		"too many replicas":     {web("replicas: 2000000000", "1"), []string{"Deployment default/web", "limit of 1000000"}},
		"envsubst":              {block + "${N}", []string{"Deployment web", "spec.replicas", `placeholder "${N}"`}},
		"Helm value":            {block + `{{ .Values.n | default "1" }}`, []string{"Deployment web", "spec.replicas", ".Values.n"}},
		"Helm directive":        {block + "1\n{{- if .Values.x }}\n  paused: true\n{{- end }}", []string{"bad.yaml:7", "if .Values.x", "placeholder"}},
		"placeholder as text":   {workload("Job", "web", "namespace: '${NS}'", "", "1"), []string{"Job", "metadata.namespace", "${NS}"}},
		"placeholder in JSON":   {strings.Replace(podB, "2", "${P}", 1), []string{"priority", "${P}"}},
		"YAML syntax":           {twoPods + "status:\n\tphase: x", []string{"bad.yaml:17", "not valid YAML"}},
		"JSON cut short":        {`{"apiVersion": "v1", "items": [` + podA + ",", []string{"ends in the middle"}},
		"YAML list cut short":   {"apiVersion: v1\nitems:\n- " + podA, []string{"cut short"}},
		"gzip cut short":        {zipped[:len(zipped)-20], []string{"unexpected EOF"}},
		"missing separator":     {strings.Replace(twoPods, "---\n", "", 1), []string{"bad.yaml:12", "---"}},
		"no name":               {"apiVersion: v1\nkind: Pod", []string{"metadata.name"}},
		"no kind":               {"apiVersion: v1\nmetadata: {name: a}", []string{"a has no kind"}},
		"no apiVersion":         {"kind: Pod\nmetadata: {name: a}", []string{"Pod a has no apiVersion"}},
		"escape in a name":      {strings.Replace(podB, `"b"`, `"\u001b[2J"`, 1), []string{`\x1b[2J`}},
		"later snapshot":        {`{"apiVersion": "archscaler.io/v9", "kind": "Snapshot", "items": []}`, []string{"archscaler.io/v9"}},
		"lists nested too deep": {strings.Repeat(`{"apiVersion": "v1", "kind": "List", "items": [`, 20) + strings.Repeat("]}", 20), []string{"limit of 10"}},
		"nested too deep":       {"apiVersion: v1\nx: " + strings.Repeat("[", 20_000), []string{"depth"}},
		"huge YAML object":      {"apiVersion: v1\nx: " + strings.Repeat("a", 33<<20), []string{"limit of 32 MiB"}},
		"huge JSON object":      {`{"apiVersion": "` + strings.Repeat("a", 33<<20), []string{"limit of 32 MiB"}},
		"huge aliases":          {"apiVersion: &a " + strings.Repeat("a", 1<<20) + "\nx: [" + strings.Repeat("*a,", 50_000) + "]", []string{"limit of 32 MiB"}},
		"gzip bomb":             {strings.Repeat(gzipped("#"+strings.Repeat(" ", 4<<20)+"\n"), 100), []string{"expands to more than"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := folder(t, map[string]string{"bad.yaml": tc.content})
			for _, path := range []string{dir, filepath.Join(dir, "bad.yaml")} {
				_, err := source.Load(t.Context(), source.Input{Paths: []string{path}}, newSink())
				wantWords(t, fmt.Sprint(err), append(tc.words, "bad.yaml")...)
			}
		})
	}
}

func TestANamedFileMustBeAManifest(t *testing.T) {
	dir := folder(t, map[string]string{"values.yaml": "replicas: 3"})
	for name, cause := range map[string]string{"values.yaml": "no kind", "absent.yaml": "no such file"} {
		_, err := source.Load(t.Context(), source.Input{Paths: []string{filepath.Join(dir, name)}}, newSink())
		wantWords(t, fmt.Sprint(err), name, cause)
	}
}

func TestWarnings(t *testing.T) {
	good := fmt.Sprintf(machineSet, "good", "1")
	for name, tc := range map[string]struct{ content, word string }{
		"undecodable pool":    {fmt.Sprintf(machineSet, "bad", "ten"), `MachineSet bad: spec.replicas cannot be "ten"`},
		"unrendered pool":     {fmt.Sprintf(machineSet, "{{ id }}-bad", "1"), "metadata.name holds the unrendered placeholder"},
		"unknown field":       {workload("Deployment", "web", "", "replica: 3", "1"), `"spec.replica"`},
		"misspelt kind":       {workload("deployment", "web", "", "", "1"), "was Deployment in apps/v1 meant?"},
		"unrendered image":    {strings.Replace(podA, `"c"`, `"c", "image": "a:${TAG}"`, 1), "spec.containers[0].image"},
		"no containers":       {"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: patch}", "no containers"},
		"unknown priority":    {strings.Replace(podB, `"priority": 2`, `"priorityClassName": "low"`, 1), `PriorityClass "low"`},
		"conflicting objects": {fmt.Sprintf(machineSet, "good", "2"), "different forms"},
	} {
		t.Run(name, func(t *testing.T) {
			got, summary := mustLoad(t, text(tc.content, good))
			if pools := got.names("MachineSet "); len(summary.Warnings) != 1 || pools != "openshift-machine-api/good" {
				t.Fatalf("got pools %q and warnings %q, want the good pool and one warning", pools, summary.Warnings)
			}
			wantWords(t, summary.Warnings[0], tc.word)
		})
	}
}

func TestPlaceholdersInUnusedFieldsAreText(t *testing.T) {
	_, summary := mustLoad(t, text(strings.Replace(podA, `"c"`, `"c", "args": ["echo ${HOME} {{ x }}"]`, 1)))
	if len(summary.Warnings) > 0 {
		t.Errorf("got warnings %q", summary.Warnings)
	}
}

func TestDuplicatesResolveAlikeInAnyOrder(t *testing.T) {
	version := func(resourceVersion, label string) string {
		return pod("a", fmt.Sprintf("resourceVersion: %q, labels: {v: %s}", resourceVersion, label), "")
	}
	for want, versions := range map[string][]string{
		"newer":   {version("9", "older"), version("10", "newer")},
		"written": {version("10", "dumped"), version("", "written")},
		"first":   {version("", "first"), version("", "later")},
	} {
		for range 2 {
			slices.Reverse(versions)
			if got, _ := mustLoad(t, text(versions...)); got.pod(t, "default/a").Labels["v"] != want {
				t.Errorf("got %v, want %s", got.pod(t, "default/a").Labels, want)
			}
		}
	}
}

func TestProgressAndCancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	in, first := text(strings.Repeat(podB, 20_000)), 0
	in.Progress = func(objects int) {
		first = cmp.Or(first, objects)
		cancel()
	}
	if _, err := source.Load(ctx, in, newSink()); !errors.Is(err, context.Canceled) || first != 1000 {
		t.Errorf("got %v after progress at %d objects, want a cancellation after 1000", err, first)
	}
}

// FuzzLoad checks that no input panics, and that each has one outcome.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		twoPods, podA + podB, "[" + podA + "]", `{"items": [{"metadata": {"name": "a"}}], "apiVersion": "v1", "kind": "NodeList"}`,
		fmt.Sprintf(machineSet, "{{ a }}", "${B}"), workload("StatefulSet", "db", "", "volumeClaimTemplates: [{}]", "1"),
		workload("Job", "j", "", "completions: 2", "1") + "---\n" + pod("p", ownedBy("Job", "j"), "phase: Succeeded"),
		"apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}",
		"apiVersion: config.openshift.io/v1\nkind: ClusterVersion\nmetadata: {name: a}\nstatus: {conditions: [1]}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		outcome := func() string {
			s := newSink()
			summary, err := source.Load(t.Context(), text(content), s)
			return fmt.Sprint(s.names(""), summary.Read, err != nil)
		}
		if a, b := outcome(), outcome(); a != b {
			t.Errorf("one input gave %s, then %s", a, b)
		}
	})
}
