package image

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
)

func TestWhichCredentialsAreTried(t *testing.T) {
	keys, err := parseAuths([]byte(`{
		"https://index.docker.io/v1/": {"auth": "aHViOng="},
		"quay.io": {"username": "quay", "password": "x"},
		"quay.io/team": {"username": "team", "password": "x"},
		"*.corp.example": {"username": "corp", "password": "x"},
		"mirror.example:8443": {"username": "mirror", "password": "x"}}`))
	must(t, err)
	for image, want := range map[string]string{
		"nginx": "hub", "docker.io/team/app": "hub",
		"quay.io/team/app": "team quay", "quay.io/other/app": "quay", "quay.io.example/app": "", "quay.io:444/app": "",
		"eu.corp.example/app": "corp", "a.eu.corp.example/app": "",
		"mirror.example:8443/app": "mirror", "mirror.example/app": "",
	} {
		repository, err := name.NewRepository(image)
		must(t, err)
		var users []string
		for _, auth := range keys.match(repository) {
			config, err := auth.Authorization()
			must(t, err)
			users = append(users, config.Username)
		}
		if got := strings.Join(users, " "); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}

func TestWhereAnImageIsLookedFor(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("0", 64)
	all := mirrors{
		{Source: "quay.io", Mirrors: []string{"a.example/quay"}},
		{Source: "quay.io/team", Mirrors: []string{"b.example/team", "c.example/team"}, Policy: "NeverContactSource"},
		{Source: "quay.io/team", Mirrors: []string{"b.example/team"}},
		{Source: "docker.io/library", Mirrors: []string{"a.example/hub"}, ForTags: true},
		{Source: "*.corp.example", Mirrors: []string{"a.example/corp"}, ForTags: true},
	}
	for image, want := range map[string]string{
		"quay.io/teams/app@":    "a.example/quay/teams/app@ quay.io/teams/app@",
		"quay.io/teams/app:1":   "quay.io/teams/app:1",
		"quay.io/team/app:1@":   "b.example/team/app@ c.example/team/app@",
		"quay.io/team/app:1":    "",
		"nginx":                 "a.example/hub/nginx:latest index.docker.io/library/nginx:latest",
		"eu.corp.example/app:1": "a.example/corp/app:1 eu.corp.example/app:1",
		"other.example/app:1":   "other.example/app:1",
	} {
		ref, err := name.ParseReference(strings.Replace(image, "@", digest, 1))
		must(t, err)
		var places []string
		for _, place := range all.places(ref) {
			places = append(places, strings.Replace(place.Name(), digest, "@", 1))
		}
		if got := strings.Join(places, " "); got != want {
			t.Errorf("%s: got %q, want %q", image, got, want)
		}
	}
}
