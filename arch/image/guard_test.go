package image

import (
	"errors"
	"net/url"
	"strings"
	"testing"
)

// These tests only call the checks: nothing is dialled.

func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{
		"169.254.169.254:80": true, "169.254.0.1:443": true, "[::ffff:169.254.169.254]:80": true,
		"[fe80::1%eth0]:443": true, "[ff02::1]:443": true, "[fd00:ec2::254]:80": true,
		"10.0.0.1:443": false, "127.0.0.1:5000": false, "[2001:db8::1]:443": false,
	} {
		for check, err := range map[string]error{
			"the dialer": checkDial("tcp", address, nil),
			"the guard":  guard{}.check(&url.URL{Scheme: "https", Host: address}),
		} {
			if _, barred := errors.AsType[barredError](err); barred != refused || !refused && err != nil {
				t.Errorf("%s on %s: got %v, want refused=%t", check, address, err, refused)
			}
		}
	}
}

func TestWhichHostsMayBeAsked(t *testing.T) {
	for _, c := range []struct {
		allowed, url string
		want         bool
	}{
		{"", "https://quay.io", true},
		{"quay.io", "https://QUAY.io:8443", true},
		{"quay.io", "https://cdn.quay.io", false},
		{"quay.io", "https://quay.io.example", false},
		{"*.quay.io", "https://cdn.quay.io", true},
		{"*.quay.io", "https://notquay.io", false},
		{"mirror.example:8443", "https://mirror.example", false},
		{"mirror.example:443", "https://mirror.example", true},
		{"docker.io", "https://auth.docker.io", true},
		{"", "http://10.0.0.1:5000", false},
		{"", "http://localhost:5000", true},
	} {
		u, err := url.Parse(c.url)
		must(t, err)
		if err := (guard{allowed: strings.Fields(c.allowed)}).check(u); (err == nil) != c.want {
			t.Errorf("%s with %q: got %v, want allowed=%t", c.url, c.allowed, err, c.want)
		}
	}
}
