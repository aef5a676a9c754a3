package config

import (
	"os"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

// A config that is accepted can be used, and means the same once written out.
func FuzzParse(f *testing.F) {
	full, err := os.ReadFile("testdata/full.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(full)
	for _, text := range []string{
		"nodes: {reserved: {cpu: 1, memory: 1Gi}}",
		"scaleDown: &a {unneededTime: 1m}\npools: [{match: {name: a.*}, scaleDown: {<<: *a}}]",
		`consolidation: {maxDisruptedNodes: 10%, windows: [{schedule: "CRON_TZ=UTC 0 22 * * MON-FRI", duration: 8h}]}`,
		`{"expander": {"weights": {"price": 1e308, "utilization": .nan}}}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Parse(data)
		if err != nil {
			return
		}
		c.PoolSettings()
		c.Consolidation.Open(time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC))
		if n := c.Consolidation.MaxDisrupted(100); n < 1 {
			t.Errorf("%d nodes may be disrupted", n)
		}
		written, err := yaml.Marshal(c)
		if err != nil {
			t.Fatal(err)
		}
		again, err := Parse(written)
		if err != nil {
			t.Fatalf("%v, in:\n%s", err, written)
		}
		if rewritten, _ := yaml.Marshal(again); string(rewritten) != string(written) {
			t.Errorf("wrote\n%s\nand then\n%s", written, rewritten)
		}
	})
}
