// Command image builds archscaler's container image from Linux binaries, with no
// container engine, and writes it to a file or pushes it.
package main

import (
	"archive/tar"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	file := flags.String("file", "", "write an OCI archive to this `path`")
	target := flags.String("push", "", "push to this `registry/repository:tag`, with Docker's or Podman's saved login")
	version := flags.String("version", "", "the `version` to label the image with")
	license := flags.String("license", "LICENSE", "the licence's `path`")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if (*file == "") == (*target == "") || flags.NArg() == 0 {
		return errors.New("usage: image (-file PATH | -push REFERENCE) BINARY [BINARY]")
	}
	index, err := build(flags.Args(), *version, *license)
	if err != nil {
		return err
	}
	if *file != "" {
		err = save(index, *file)
	} else {
		err = push(index, *target)
	}
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err == nil {
		_, err = fmt.Fprintf(out, "%s%s@%s\n", *file, *target, digest)
	}
	return err
}

func push(index v1.ImageIndex, target string) error {
	// Strictness keeps a short name from meaning Docker Hub.
	tag, err := name.NewTag(target, name.StrictValidation)
	if err != nil {
		return fmt.Errorf("%q is not a registry/repository:tag: %w", target, err)
	}
	return remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain))
}

func save(index v1.ImageIndex, path string) error {
	dir, err := os.MkdirTemp("", "archscaler-image")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	if err := folder.AppendIndex(index); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(file)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), file.Close())
}
