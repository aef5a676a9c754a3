package main

import (
	"strings"
	"testing"
)

func TestConfigCommands(t *testing.T) {
	const autoscaler = `{apiVersion: autoscaling.openshift.io/v1, kind: ClusterAutoscaler, metadata: {name: default},
		spec: {maxPodGracePeriod: 5, logVerbosty: 1}}`
	for _, c := range []struct{ args, stdin, stdout, stderr, err string }{
		{args: "from -f -", stdin: autoscaler, stdout: "maxPodGracePeriod: 5\n", stderr: "was logVerbosity meant?"},
		{args: "check - ../../core/config/testdata/full.yaml", stdin: "maxPodGracePeriod: 5", stdout: "full.yaml: valid"},
		{args: "check -", stdin: "scaleDown: {uneededTime: 1s}", err: "standard input: scaleDown.uneededTime: unknown key"},
		{args: "schema", stdout: `"unneededTime"`},
		{args: "chek", err: "unknown command"},
	} {
		var stdout, stderr strings.Builder
		root := newRootCommand()
		root.SetArgs(strings.Fields("config " + c.args))
		root.SetIn(strings.NewReader(c.stdin))
		root.SetOut(&stdout)
		root.SetErr(&stderr)
		var failure string
		if err := root.ExecuteContext(t.Context()); err != nil {
			failure = err.Error()
		}
		for _, pair := range [][2]string{{stdout.String(), c.stdout}, {stderr.String(), c.stderr}, {failure, c.err}} {
			if got, want := pair[0], pair[1]; !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("config %s: got %q, want %q", c.args, got, want)
			}
		}
	}
}
