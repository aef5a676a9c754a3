package main

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	programPath = "archscaler"
	rootsPath   = "etc/ssl/certs/ca-certificates.crt"
	// The kubelet can check runAsNonRoot only against a number.
	user = "65532:65532"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// entry is a file, or a folder if its path ends in a slash.
type entry struct {
	path    string
	mode    int64
	content []byte
}

// build has no base image and no timestamps, so equal binaries give an equal digest.
func build(binaries []string, version, licensePath string) (v1.ImageIndex, error) {
	license, err := os.ReadFile(licensePath)
	if err != nil {
		return nil, err
	}
	base, err := layerOf(
		entry{"etc/", 0o755, nil}, entry{"etc/ssl/", 0o755, nil}, entry{"etc/ssl/certs/", 0o755, nil},
		entry{rootsPath, 0o644, roots()}, entry{"LICENSE", 0o644, license},
	)
	if err != nil {
		return nil, err
	}
	index := mutate.IndexMediaType(empty.Index, types.OCIImageIndex)
	for _, path := range binaries {
		image, platform, err := imageOf(path, base, version)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: platform}})
	}
	return index, nil
}

func imageOf(path string, base v1.Layer, version string) (v1.Image, *v1.Platform, error) {
	program, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	architecture, err := architectureOf(program)
	if err != nil {
		return nil, nil, err
	}
	top, err := layerOf(entry{programPath, 0o755, program})
	if err != nil {
		return nil, nil, err
	}
	config := &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User: user, Entrypoint: []string{"/" + programPath}, WorkingDir: "/",
			Labels: map[string]string{"org.opencontainers.image.title": "archscaler", "org.opencontainers.image.version": version},
		},
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), config)
	if err != nil {
		return nil, nil, err
	}
	image, err = mutate.AppendLayers(image, base, top)
	return image, config.Platform(), err
}

// architectureOf asks the binary itself, so an image cannot be mislabelled.
func architectureOf(program []byte) (string, error) {
	file, err := elf.NewFile(bytes.NewReader(program))
	switch {
	case err != nil:
		return "", fmt.Errorf("not a Linux binary: %w", err)
	case architectures[file.Machine] == "":
		return "", fmt.Errorf("built for %s, not for amd64 or arm64", file.Machine)
	case slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }):
		return "", errors.New("needs a C library, and the image has none: build with CGO_ENABLED=0")
	}
	return architectures[file.Machine], nil
}

// roots returns Mozilla's root certificates, less those trusted only on a
// condition, which PEM cannot state.
func roots() []byte {
	var text []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

func layerOf(entries ...entry) (v1.Layer, error) {
	var buffer bytes.Buffer
	archive := tar.NewWriter(&buffer)
	for _, e := range entries {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: e.path, Mode: e.mode, Size: int64(len(e.content))}
		if strings.HasSuffix(e.path, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(e.content); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(buffer.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
}
