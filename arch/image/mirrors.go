package image

import (
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
)

// mirror is an entry of an ImageDigestMirrorSet, an ImageTagMirrorSet or an
// ImageContentSourcePolicy.
type mirror struct {
	// Source is a registry, a namespace or a repository, or "*.domain".
	Source  string   `json:"source"`
	Mirrors []string `json:"mirrors"`
	Policy  string   `json:"mirrorSourcePolicy"`

	ForTags bool `json:"-"`
}

type mirrors []mirror

// cut returns what follows the source in a repository's name, if it is under it.
func (m mirror) cut(repository string) (rest string, found bool) {
	if domain, wild := strings.CutPrefix(m.Source, "*"); wild {
		host, within, _ := strings.Cut(repository, "/")
		return "/" + within, strings.HasSuffix(host, domain)
	}
	rest, found = strings.CutPrefix(repository, m.Source)
	return rest, found && (rest == "" || rest[0] == '/')
}

// places lists where a node would look for an image, in order. Only the entries
// with the most specific source count.
func (all mirrors) places(ref name.Reference) []name.Reference {
	repository := canonicalHost(ref.Context().RegistryStr()) + "/" + ref.Context().RepositoryStr()
	var source string
	for _, m := range all {
		if _, found := m.cut(repository); found && len(strings.TrimPrefix(m.Source, "*")) > len(strings.TrimPrefix(source, "*")) {
			source = m.Source
		}
	}
	_, byTag := ref.(name.Tag)
	suffix := "@" + ref.Identifier()
	if byTag {
		suffix = ":" + ref.Identifier()
	}
	var places []name.Reference
	blocked := false
	for _, m := range all {
		if m.Source != source {
			continue
		}
		blocked = blocked || m.Policy == "NeverContactSource" && len(m.Mirrors) > 0
		rest, _ := m.cut(repository)
		for _, location := range m.Mirrors {
			place, err := name.ParseReference(location + rest + suffix)
			if err == nil && m.ForTags == byTag && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	if blocked {
		return places
	}
	return append(places, ref)
}
