package config

import (
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/archscaler/archscaler/nodepools"
	"github.com/archscaler/archscaler/pricing"
)

func parse(t *testing.T, text string) Config {
	t.Helper()
	c, err := Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, text)
	}
	return c
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestNothingSetIsTheDefault(t *testing.T) {
	for _, text := range []string{"", "\ufeff", "# none\n", "---\n", "{}", "scaleDown:\npools: []\n", "scaleDown: {delayAfterDelete: 0}\n---\n"} {
		if diff := cmp.Diff(Default(), parse(t, text)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", text, diff)
		}
	}
	if got := Default().PoolSettings().Defaults; got != nodepools.DefaultOptions() {
		t.Errorf("pools get %+v", got)
	}
}

func TestRoundTrip(t *testing.T) {
	for _, text := range []string{"", "nodes: {reserved: auto}", readFile(t, "testdata/full.yaml")} {
		want := parse(t, text)
		data, err := yaml.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, parse(t, string(data))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

// The reference is a lenient decoder that shares no code with Parse.
func TestEveryKeyIsReadHoweverItWasSaved(t *testing.T) {
	text := readFile(t, "testdata/full.yaml")
	want := Default()
	if err := yaml.Unmarshal([]byte(text), &want); err != nil {
		t.Fatal(err)
	}
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{"plain": text, "CRLF": windows, "BOM": "\ufeff" + text, "UTF-16": utf16} {
		if diff := cmp.Diff(want, parse(t, saved)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestErrorsNameKeyAndCause(t *testing.T) {
	for _, c := range [][2]string{
		{"scaleDown: {uneededTime: 1m}", "scaleDown.uneededTime: unknown key"},
		{"scaledown: {}", "scaledown: unknown key"},
		{"pools: [{}, {match: {regex: a}}]", "pools[1].match.regex: unknown key"},
		{`"a\e[2J": 1`, `["a\x1b[2J"]: unknown key`},
		{"scaleDown:\n  enabled: true\n  enabled: false", "scaleDown.enabled: set twice, on lines 2 and 3"},
		{"scaleDown: {unneededTime: 10}", "scaleDown.unneededTime: must be a duration"},
		{"pools: [{scaleDown: {unreadyTime: -1m}}]", "pools[0].scaleDown.unreadyTime: must be a duration"},
		{"scaleDown: {enabled: maybe}", `scaleDown.enabled: must be true or false, not "maybe"`},
		{"scaleDown: {utilizationThreshold: 50}", "scaleDown.utilizationThreshold: must be from 0 to 1"},
		{"scaleDown: true", "scaleDown: must be a map"},
		{"pools: {weight: 1}", "pools: must be a list"},
		{"expander: {weights: {price: .nan}}", "expander.weights.price: must be a number"},
		{"expander: {weights: {price: 0, utilization: 0}}", "expander.weights: price and utilization"},
		{"arch: {assume: [x86]}", `arch.assume: unknown architecture "x86"`},
		{"arch: {assume: []}", "arch.assume: needs at least one"},
		{"arch: {performance: {arm64: 0}}", "arch.performance.arm64: must be above 0"},
		{"nodes: {reserved: some}", "nodes.reserved: must be fixed, auto or"},
		{"nodes: {reserved: {mem: 1Gi}}", "nodes.reserved.mem: unknown key"},
		{"nodes: {reserved: {cpu: -1}}", "nodes.reserved: cpu and memory must not be negative"},
		{"pricing: {spotDiscount: 1}", "pricing.spotDiscount: must be at least 0 and below 1"},
		{"pricing: {prices: {m5.large: 0}}", `pricing.prices["m5.large"]: must be above 0`},
		{"pricing: {prices: {m5.large: '0,1'}}", `pricing.prices["m5.large"]: must be a number`},
		{"resourceLimits: {gpus: [{type: a, min: 2, max: 1}]}", "resourceLimits.gpus[0]: needs"},
		{"scaleUp: {headroom: [{name: a, replicas: 1, requests: {memory: 1GB}}]}", "scaleUp.headroom[0].requests.memory: quantities must"},
		{"scaleUp: {headroom: [{name: a, requests: {cpu: 1}}]}", "scaleUp.headroom[0].replicas: must be from 1"},
		{"consolidation: {maxDisruptedNodes: ten}", "consolidation.maxDisruptedNodes: must be"},
		{"consolidation: {windows: [{schedule: TZ=UTC, duration: 1h}]}", "consolidation.windows[0].schedule: a schedule must follow"},
		{"consolidation: {windows: [{schedule: '@every 1h', duration: 1h}]}", "consolidation.windows[0].schedule: @every"},
		{"consolidation: {windows: [{schedule: 0 0 30 2 *, duration: 1h}]}", "consolidation.windows[0].schedule: no such date"},
		{"consolidation: {windows: [{schedule: '@daily'}]}", "consolidation.windows[0].duration: must be above 0"},
		{"arch: {images: {rules: [{image: '*', architectures: [amd64]}]}}", "arch.images.rules[0].image: error parsing regexp"},
		{"arch: {images: {rules: [{image: a}]}}", "arch.images.rules[0].architectures: needs"},
		{"arch: {images: {rules: [{architectures: [amd64]}]}}", "arch.images.rules[0].image: is missing"},
		{"arch: {images: {registries: ['https://quay.io']}}", "arch.images.registries[0]: must be a host"},
		{"arch: {images: {maxWait: 1h}}", "arch.images.maxWait: must be at most"},
		{"arch: {webhook: {tolerations: [{operator: Exists}]}}", "arch.webhook.tolerations[0].key: must be"},
		{"arch: {webhook: {tolerations: [{key: a, operator: Exists, value: b}]}}", "arch.webhook.tolerations[0].value: must be empty"},
		{"arch: {webhook: {tolerations: [{key: a, effect: noschedule}]}}", "arch.webhook.tolerations[0].effect: must be"},
		{"pools: [{match: {name: '*-spot'}}]", "pools[0].match.name: error parsing regexp"},
		{"pools: [{match: {labels: {gpu: true}}}]", "pools[0].match.labels.gpu: must be a string"},
		{"pools: [{hourlyPrice: 0}]", "pools[0].hourlyPrice: must be above 0"},
		{"pools: [{weight: 2}, null]", "pools[1]: is empty"},
		{"health: {}\n---\nnodes: {}", "line 2: the config must be one YAML document"},
		{"- a", "the config must be a map"},
		{strings.Repeat("#", maxSize+1), "the config is larger than 1 MiB"},
	} {
		if _, err := Parse([]byte(c[0])); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.80s\n got %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestWindows(t *testing.T) {
	c := parse(t, `consolidation:
  windows:
  - {schedule: "0 22 * * *", duration: 4h}
  - {schedule: "CRON_TZ=Europe/Berlin 0 12 * * SAT", duration: 1h}`).Consolidation
	for text, want := range map[string]bool{
		"2026-07-01T21:59:59Z": false, "2026-07-01T22:00:00Z": true, "2026-07-02T01:59:59Z": true, "2026-07-02T02:00:00Z": false,
		"2026-07-01T22:30:00+09:00": false,
		"2026-07-04T10:30:00Z":      true, "2026-01-03T10:30:00Z": false, "2026-01-03T11:30:00Z": true,
	} {
		now, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t.Fatal(err)
		}
		if got := c.Open(now); got != want || !Default().Consolidation.Open(now) {
			t.Errorf("%s: open is %t, want %t, and always so with no windows", text, got, want)
		}
	}
}

func TestMaxDisrupted(t *testing.T) {
	for _, c := range []struct {
		value       string
		nodes, want int
	}{{"10%", 0, 1}, {"10%", 19, 1}, {"10%", 200, 20}, {"3", 200, 3}} {
		if got := parse(t, "consolidation: {maxDisruptedNodes: "+c.value+"}").Consolidation.MaxDisrupted(c.nodes); got != c.want {
			t.Errorf("%s of %d is %d, want %d", c.value, c.nodes, got, c.want)
		}
	}
}

func TestPoolSettings(t *testing.T) {
	var declared []*nodepools.Declared
	for _, name := range []string{"a-spot", "a-spot-b"} {
		declared = append(declared, &nodepools.Declared{
			ID: nodepools.ID(name), Name: name, Bounds: nodepools.Bounds{Max: 1},
			Offer: pricing.Offer{InstanceType: "m6i.xlarge"}, NodeLabels: map[string]string{"team": "ci"},
		})
	}
	settings := parse(t, readFile(t, "testdata/full.yaml")).PoolSettings()
	pools, _, _ := nodepools.Resolve(declared, settings, pricing.Builtin(), nodepools.Seen{})
	const m = time.Minute
	want := []nodepools.Options{
		{Weight: 2, Priority: -1, MaxNodeProvisionTime: 5 * m, ScaleDown: true, Consolidate: true, UnneededTime: 2 * m, UnreadyTime: 3 * m, UtilizationThreshold: 0.7, GPUUtilizationThreshold: 0.8},
		{Weight: 1, MaxNodeProvisionTime: 20 * m, UnneededTime: 4 * m, UnreadyTime: 5 * m, UtilizationThreshold: 0.4, GPUUtilizationThreshold: 0.3},
	}
	if diff := cmp.Diff(want, []nodepools.Options{pools[0].Options, pools[1].Options}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if a, b, cpu := pools[0].Price.Hourly, pools[1].Price.Hourly, pools[0].Template.Allocatable.Cpu(); a != 0.07 || b != 0.15 || cpu.String() != "3" {
		t.Errorf("prices are %v and %v, and CPU %s; want 0.07, 0.15 and 3", a, b, cpu)
	}
}

func TestTheManualIsRight(t *testing.T) {
	manual := readFile(t, "../../docs/configuration.md")
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual, -1)
	keys, _, _ := strings.Cut(manual, "## Options of one pool")
	defaults := regexp.MustCompile("(?m)^\\| `([a-zA-Z.]+)` \\| `([^`]+)` \\|").FindAllStringSubmatch(keys, -1)
	if len(examples) == 0 || len(defaults) == 0 {
		t.Fatalf("found %d examples and %d defaults", len(examples), len(defaults))
	}
	for _, example := range examples {
		parse(t, example[1])
	}
	for _, row := range defaults {
		text := strings.ReplaceAll(row[1], ".", ": {") + ": " + row[2] + strings.Repeat("}", strings.Count(row[1], "."))
		if !cmp.Equal(Default(), parse(t, text)) {
			t.Errorf("the default of %s is not %s", row[1], row[2])
		}
	}
}

func TestNamespacesMayEndInAStar(t *testing.T) {
	list := []string{"kube-system", "openshift-*"}
	for name, listed := range map[string]bool{"kube-system": true, "kube-system-2": false, "openshift-dns": true, "openshift": false} {
		included, excluded := Namespaces{Include: list}.Selects(name), !Namespaces{Exclude: list}.Selects(name)
		if included != listed || excluded != listed || !(Namespaces{}).Selects(name) {
			t.Errorf("%s: included %t and excluded %t, want %t", name, included, excluded, listed)
		}
	}
}
