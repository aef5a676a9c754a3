package image

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	corev1 "k8s.io/api/core/v1"
)

// keyring is some credentials, which it matches to images as the kubelet does.
type keyring []credential

type credential struct {
	// host may have wildcards within its labels. path is empty for a whole registry.
	host, path string
	auth       authn.AuthConfig
}

// errMalformed stands in for the decoder's error, which could quote a password.
var errMalformed = errors.New("it is not a valid Docker config")

func keyringOfSecret(secret *corev1.Secret) (keyring, error) {
	switch secret.Type {
	case corev1.SecretTypeDockerConfigJson:
		return parseConfigJSON(secret.Data[corev1.DockerConfigJsonKey])
	case corev1.SecretTypeDockercfg:
		return parseAuths(secret.Data[corev1.DockerConfigKey])
	}
	return nil, errors.New("it is not a pull secret")
}

func parseConfigJSON(data []byte) (keyring, error) {
	var config struct {
		Auths json.RawMessage `json:"auths"`
	}
	if json.Unmarshal(data, &config) != nil {
		return nil, errMalformed
	}
	return parseAuths(config.Auths)
}

func parseAuths(data []byte) (keyring, error) {
	var auths map[string]authn.AuthConfig
	if json.Unmarshal(data, &auths) != nil {
		return nil, errMalformed
	}
	var keys keyring
	for _, location := range slices.Sorted(maps.Keys(auths)) {
		host, within, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(location, "https://"), "http://"), "/")
		// Old logins name the API's version, as in https://index.docker.io/v1/.
		if version, rest, _ := strings.Cut(within, "/"); version == "v1" || version == "v2" {
			within = rest
		}
		keys = append(keys, credential{canonicalHost(host), strings.TrimSuffix(within, "/"), auths[location]})
	}
	return keys, nil
}

// match returns the credentials for a repository, the most specific first.
func (k keyring) match(repository name.Repository) []authn.Authenticator {
	matches := slices.DeleteFunc(slices.Clone(k), func(c credential) bool { return !c.covers(repository) })
	slices.SortStableFunc(matches, func(a, b credential) int { return cmp.Compare(len(b.path), len(a.path)) })
	var list []authn.Authenticator
	for _, c := range matches {
		list = append(list, authn.FromConfig(c.auth))
	}
	return list
}

// labelsAsPath makes a wildcard stop at dots and at the port.
var labelsAsPath = strings.NewReplacer(".", "/", ":", "/:")

func (c credential) covers(repository name.Repository) bool {
	host := canonicalHost(repository.RegistryStr())
	matches, _ := path.Match(labelsAsPath.Replace(c.host), labelsAsPath.Replace(host))
	return (matches || c.host == host) && strings.HasPrefix(repository.RepositoryStr(), c.path)
}

func canonicalHost(host string) string {
	if slices.Contains(dockerHubHosts, host) {
		return dockerHub
	}
	return host
}
