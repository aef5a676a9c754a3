package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/archscaler/archscaler/arch"
	"github.com/archscaler/archscaler/arch/image"
	"github.com/archscaler/archscaler/cluster"
)

// inspection holds the flags for asking registries.
type inspection struct {
	on         bool
	pullSecret string
}

func (i *inspection) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&i.on, "inspect", false, "ask registries for images' architectures (default: arch.images.inspect of the config)")
	flags.StringVar(&i.pullSecret, "pull-secret", "", "a Docker config.json or Podman auth.json `file` with credentials for registries")
}

// judgeImages brings the config's rules and the registries' answers into the snapshot.
func (in *input) judgeImages(cmd *cobra.Command, store *cluster.Store, l *loaded) (err error) {
	if in.poolsOnly {
		return nil
	}
	if cmd.Flags().Changed("inspect") {
		l.config.Arch.Images.Inspect = in.inspection.on
	} else if l.config.Arch.Images.Inspect && in.configIsFromFiles() {
		l.config.Arch.Images.Inspect = false
		l.summary.Warnings = append(l.summary.Warnings, "the config in the files enables inspection, but registries are asked only with --inspect")
	}
	if l.resolver, err = in.newResolver(cmd); err != nil {
		return err
	}
	if err := l.resolver.Configure(l.config.Arch); err != nil {
		return err
	}
	if err := l.awaitImages(cmd, store.Queries()); err != nil {
		return err
	}
	store.JudgeBy(l.resolver.Judge)
	l.snapshot = store.Snapshot()
	return nil
}

func (in *input) newResolver(cmd *cobra.Command) (_ *image.Resolver, err error) {
	var access image.Access
	if in.inspection.pullSecret != "" {
		if access.PullSecret, err = os.ReadFile(in.inspection.pullSecret); err != nil {
			return nil, fmt.Errorf("--pull-secret: %w", err)
		}
	}
	if in.live() {
		if access.Cluster, err = in.restConfig(); err != nil {
			return nil, err
		}
	}
	return image.NewResolver(cmd.Context(), access)
}

func (l loaded) awaitImages(cmd *cobra.Command, queries []arch.Query) error {
	progress := newProgress(cmd)
	defer progress.end()
	return l.resolver.Await(cmd.Context(), queries, func(done, total int) { progress.show("Inspected %d of %d images", done, total) })
}
