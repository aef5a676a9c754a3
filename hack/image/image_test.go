package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"log"
	"maps"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// elfFile writes the headers of a program, which is all that the builder reads.
func elfFile(t *testing.T, machine elf.Machine, segment elf.ProgType) string {
	header := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: 1, Ehsize: 64, Phoff: 64, Phentsize: 56, Phnum: 1,
	}
	content := must(binary.Append(must(binary.Append(nil, binary.LittleEndian, header)), binary.LittleEndian, elf.Prog64{Type: uint32(segment)}))
	path := filepath.Join(t.TempDir(), "program")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func filesOf(archive io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for reader := tar.NewReader(archive); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if must(header, err).Typeflag == tar.TypeReg {
			files[header.Name] = must(io.ReadAll(reader))
		}
	}
}

func readArchive(t *testing.T, path string) v1.ImageIndex {
	dir := t.TempDir()
	for file, content := range filesOf(bytes.NewReader(must(os.ReadFile(path)))) {
		file = filepath.Join(dir, file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	outer := must(layout.ImageIndexFromPath(dir))
	return must(outer.ImageIndex(must(outer.IndexManifest()).Manifests[0].Digest))
}

// loopbackTag returns a tag in a registry that ends with the test.
func loopbackTag(t *testing.T) string {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String() + "/team/archscaler:1"
}

func checkImage(t *testing.T, index v1.ImageIndex) {
	t.Helper()
	if err := validate.Index(index); err != nil {
		t.Fatal(err)
	}
	machines := map[string]elf.Machine{}
	for _, manifest := range must(index.IndexManifest()).Manifests {
		image := must(index.Image(manifest.Digest))
		files, config := filesOf(mutate.Extract(image)), must(image.ConfigFile()).Config
		if diff := cmp.Diff([]string{"LICENSE", programPath, rootsPath}, slices.Sorted(maps.Keys(files))); diff != "" {
			t.Errorf("files (-want +got):\n%s", diff)
		}
		if config.User != "65532:65532" || !slices.Equal(config.Entrypoint, []string{"/archscaler"}) {
			t.Errorf("runs %q as %q", config.Entrypoint, config.User)
		}
		if n := bytes.Count(files[rootsPath], []byte("BEGIN CERTIFICATE")); n < 50 || !x509.NewCertPool().AppendCertsFromPEM(files[rootsPath]) {
			t.Errorf("the image has %d root certificates", n)
		}
		machines[manifest.Platform.String()] = must(elf.NewFile(bytes.NewReader(files[programPath]))).Machine
	}
	if diff := cmp.Diff(map[string]elf.Machine{"linux/amd64": elf.EM_X86_64, "linux/arm64": elf.EM_AARCH64}, machines); diff != "" {
		t.Errorf("the binary of each platform (-want +got):\n%s", diff)
	}
}

func TestSavedAndPushedImagesAreTheSame(t *testing.T) {
	common := []string{"-license=../../LICENSE", elfFile(t, elf.EM_AARCH64, elf.PT_LOAD), elfFile(t, elf.EM_X86_64, elf.PT_LOAD)}
	file, tag := filepath.Join(t.TempDir(), "image.tar"), loopbackTag(t)
	var printed strings.Builder
	for _, flag := range []string{"-file=" + file, "-push=" + tag} {
		if err := run(append([]string{flag}, common...), &printed); err != nil {
			t.Fatal(err)
		}
	}
	saved, pushed := readArchive(t, file), must(remote.Index(must(name.NewTag(tag))))
	checkImage(t, saved)
	checkImage(t, pushed)
	digest := must(saved.Digest())
	if want := file + "@" + digest.String() + "\n" + tag + "@" + digest.String() + "\n"; printed.String() != want || must(pushed.Digest()) != digest {
		t.Errorf("printed %q and pushed %s, want %q", &printed, must(pushed.Digest()), want)
	}
}

func TestRefusesWhatCouldNotRun(t *testing.T) {
	for want, program := range map[string]string{
		"not a Linux binary": "main.go",
		"built for EM_S390":  elfFile(t, elf.EM_S390, elf.PT_LOAD),
		"CGO_ENABLED=0":      elfFile(t, elf.EM_X86_64, elf.PT_INTERP),
	} {
		if _, err := build([]string{program}, "1", "../../LICENSE"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyTheCommandLineNamesARegistry(t *testing.T) {
	t.Setenv("IMAGE", "registry.example/unrelated:1")
	t.Setenv("MAKEFLAGS", "")
	for argument, want := range map[string]string{"DIST=dist": "-file=dist/image.tar", "IMAGE=registry.example/ours:1": "-push='registry.example/ours:1'"} {
		commands := string(must(exec.CommandContext(t.Context(), "make", "--dry-run", "-C", "../..", "image", argument).Output()))
		if !strings.Contains(commands, want) {
			t.Errorf("make image %s lacks %s:\n%s", argument, want, commands)
		}
	}
}
