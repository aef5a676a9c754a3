//go:build release

// These tests build for every platform, which takes minutes: see `make test-release`.

package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

var root = must(filepath.Abs("../.."))

func execute(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// checkProgram has a program make a plan in a folder outside the checkout.
func checkProgram(t *testing.T, dir, version string) {
	t.Helper()
	if err := os.CopyFS(filepath.Join(dir, "input"), os.DirFS(filepath.Join(root, "examples", "one-arm-pod"))); err != nil {
		t.Fatal(err)
	}
	if plan := execute(t, dir, "./archscaler", "plan", "-f", "input", "-o", "json"); !strings.Contains(plan, `"apps/curl-0"`) {
		t.Errorf("the plan does not name the pod:\n%s", plan)
	}
	if got := execute(t, dir, "./archscaler", "version"); !strings.Contains(got, version) {
		t.Errorf("version is %q, want %q in it", got, version)
	}
}

func TestDist(t *testing.T) {
	dist, elsewhere := t.TempDir(), t.TempDir()
	execute(t, root, "make", "dist", "DIST="+dist, "VERSION=v9.8.7")
	sums := string(must(os.ReadFile(filepath.Join(dist, "SHA256SUMS"))))
	for _, path := range must(filepath.Glob(filepath.Join(dist, "archscaler-*"))) {
		if line := fmt.Sprintf("%x  %s\n", sha256.Sum256(must(os.ReadFile(path))), filepath.Base(path)); !strings.Contains(sums, line) {
			t.Errorf("SHA256SUMS lacks %q", line)
		}
	}
	if err := os.Link(filepath.Join(dist, "archscaler-"+runtime.GOOS+"-"+runtime.GOARCH), filepath.Join(elsewhere, "archscaler")); err != nil {
		t.Fatal(err)
	}
	checkProgram(t, elsewhere, "v9.8.7")

	tag := loopbackTag(t)
	execute(t, root, "make", "image", "DIST="+dist, "VERSION=v9.8.7")
	execute(t, root, "make", "image", "DIST="+dist, "VERSION=v9.8.7", "IMAGE="+tag)
	checkImage(t, readArchive(t, filepath.Join(dist, "image.tar")))
	checkImage(t, must(remote.Index(must(name.NewTag(tag)))))
}

// TestGoInstall installs the last commit, with git told to find the module in the checkout.
func TestGoInstall(t *testing.T) {
	const module = "github.com/archscaler/archscaler"
	commit, elsewhere := execute(t, root, "git", "rev-parse", "HEAD"), t.TempDir()
	for key, value := range map[string]string{
		"GOBIN": elsewhere, "GOPRIVATE": module, "GIT_ALLOW_PROTOCOL": "file", "GIT_CONFIG_COUNT": "1",
		"GIT_CONFIG_KEY_0": "url.file://" + root + ".insteadOf", "GIT_CONFIG_VALUE_0": "https://" + module,
	} {
		t.Setenv(key, value)
	}
	execute(t, elsewhere, "go", "install", module+"/cmd/archscaler@"+commit)
	checkProgram(t, elsewhere, commit[:12])
}
