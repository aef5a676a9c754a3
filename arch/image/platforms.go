package image

import (
	"bytes"
	"fmt"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/archscaler/archscaler/arch"
)

var errNoPlatform = fmt.Errorf("it is for Linux on none of %s", arch.Any)

// readPlatforms fetches no layer: only an index, or a manifest and its config.
func readPlatforms(ref name.Reference, last finding, options []remote.Option) (finding, error) {
	if last.digest != "" {
		// Unlike a GET, a HEAD does not count against Docker Hub's limit on pulls.
		if head, err := remote.Head(ref, options...); err == nil && head.Digest.String() == last.digest {
			return last, nil
		}
	}
	descriptor, err := remote.Get(ref, options...)
	if err != nil {
		return finding{}, err
	}
	platforms, err := platformsOf(descriptor)
	if err != nil {
		return finding{}, err
	}
	found := finding{digest: descriptor.Digest.String()}
	_, found.pinned = ref.(name.Digest)
	for _, platform := range platforms {
		if platform != nil && platform.OS == "linux" {
			found.set |= arch.Of(platform.Architecture)
		}
	}
	if found.set == 0 {
		return finding{}, errNoPlatform
	}
	return found, nil
}

func platformsOf(descriptor *remote.Descriptor) ([]*v1.Platform, error) {
	if descriptor.MediaType.IsIndex() {
		return indexPlatforms(descriptor)
	}
	image, err := descriptor.Image()
	if err != nil {
		return nil, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	return []*v1.Platform{config.Platform()}, nil
}

func indexPlatforms(descriptor *remote.Descriptor) ([]*v1.Platform, error) {
	index, err := v1.ParseIndexManifest(bytes.NewReader(descriptor.Manifest))
	if err != nil {
		return nil, err
	}
	var platforms []*v1.Platform
	for _, manifest := range index.Manifests {
		platforms = append(platforms, manifest.Platform)
	}
	return platforms, nil
}
