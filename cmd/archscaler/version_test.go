package main

import (
	"runtime"
	"strings"
	"testing"
)

func TestVersionAndCompletion(t *testing.T) {
	for args, want := range map[string]string{
		"version":                 runtime.GOOS + "/" + runtime.GOARCH,
		"completion bash":         "__start_archscaler",
		"completion zsh":          "#compdef archscaler",
		"completion fish":         "complete -c archscaler",
		"__complete cle":          "cleanup",
		"__complete cleanup --ti": "--timeout",
	} {
		var out strings.Builder
		root := newRootCommand()
		root.SetArgs(strings.Fields(args))
		root.SetOut(&out)
		root.SetErr(&out)
		if err := root.Execute(); err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("archscaler %s: %v, and no %q in:\n%s", args, err, want, &out)
		}
	}
}
