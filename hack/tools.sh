#!/usr/bin/env bash
# Prints the folder that holds a development tool, installing it first if need be.
#
#   tools.sh control-plane    etcd, kube-apiserver, kube-scheduler, kube-controller-manager
#   tools.sh golangci-lint | helm | promtool
#
# KUBE_VERSION selects the control plane's minor version. ARCHSCALER_TOOLS moves
# the folder that tools are installed in.
set -euo pipefail

readonly default_kube_version=1.34
readonly golangci_lint_version=2.12.2
readonly helm_version=4.2.0
readonly prometheus_module_version=v0.313.5
readonly control_plane=(etcd kube-apiserver kube-scheduler kube-controller-manager)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=${ARCHSCALER_TOOLS:-$root/.tools}
[[ $tools == /* ]] || tools=$root/$tools

die() {
	echo "tools.sh: $*" >&2
	exit 1
}

# holds DIR PROGRAM... succeeds if DIR has every program.
holds() {
	local dir=$1 program
	for program in "${@:2}"; do
		[[ -x $dir/$program ]] || return 1
	done
}

# from_conda DIR PACKAGE... installs packages in the prefix DIR.
from_conda() {
	local conda
	conda=$(type -P micromamba || type -P mamba || type -P conda) || return 1
	echo "Installing ${*:2} from conda-forge" >&2
	"$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

# install_once NAME INSTALLER runs INSTALLER on an empty prefix and publishes it as
# $tools/NAME by a symbolic link, so an interrupted or concurrent run is harmless.
install_once() {
	if [[ ! -d $tools/$1/bin ]]; then
		mkdir -p "$tools"
		prefix=$tools/.$1.$$
		trap 'rm -rf "$prefix"' EXIT
		"$2" "$prefix"
		trap - EXIT
		if [[ -d $tools/$1/bin ]]; then
			rm -rf "$prefix"
		else
			ln -sfn "${prefix##*/}" "$tools/$1"
		fi
	fi
	echo "$tools/$1/bin"
}

install_control_plane() {
	local version minor=${KUBE_VERSION:-$default_kube_version} pkg=k8s.io/component-base/version
	from_conda "$1" "kubernetes-server=$minor" etcd && return

	cd "$root/hack/controlplane"
	version=$(go list -m -f '{{.Version}}' k8s.io/kubernetes)
	if [[ -n ${KUBE_VERSION:-} && $version != "v$minor".* ]]; then
		die "Kubernetes $minor could not be had from conda-forge, and only $version builds from source; set KUBEBUILDER_ASSETS"
	fi
	minor=${version#v1.}
	echo "Building Kubernetes $version from source, which takes about ten minutes" >&2
	rm -rf "$1"
	go build -o "$1/bin/" \
		-ldflags "-s -w -X $pkg.gitVersion=$version -X $pkg.gitMajor=1 -X $pkg.gitMinor=${minor%.*}" \
		k8s.io/kubernetes/cmd/kube-{apiserver,scheduler,controller-manager}
	go build -o "$1/bin/etcd" -ldflags "-s -w" go.etcd.io/etcd/server/v3
}

install_golangci_lint() {
	from_conda "$1" "golangci-lint=$golangci_lint_version" && return
	GOBIN=$1/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
}

install_helm() {
	from_conda "$1" "kubernetes-helm=$helm_version" && return
	GOBIN=$1/bin go install "helm.sh/helm/v4/cmd/helm@v$helm_version"
}

# from_apt DIR PROGRAM PACKAGE... unpacks a program from the first package that has it,
# without root and without installing anything on the system.
from_apt() (
	type -P apt-get >/dev/null && mkdir -p "$1/apt/partial" "$1/bin" && cd "$1/apt" || return 1
	local package apt=(apt-get -qq -o "Dir::State::Lists=$PWD" -o "Dir::Cache=$PWD")
	echo "Unpacking $2 from the system's package archive" >&2
	"${apt[@]}" update >&2 || return 1
	for package in "${@:3}"; do
		if "${apt[@]}" download "$package" &>/dev/null && dpkg -x "$package"_*.deb . && mv "usr/bin/$2" "$1/bin/"; then
			rm -rf "$1/apt"
			return
		fi
	done
	return 1
)

# conda-forge's Prometheus lacks promtool, and `go install` refuses its go.mod.
install_promtool() {
	local module=github.com/prometheus/prometheus@$prometheus_module_version
	from_apt "$1" promtool promtool prometheus && return
	go -C / mod download "$module"
	GOWORK=off go -C "$(go env GOMODCACHE)/$module" build -o "$1/bin/" ./cmd/promtool
}

find_promtool() {
	local program
	if program=$(type -P promtool); then
		dirname "$program"
	else
		install_once promtool install_promtool
	fi
}

# usable DIR succeeds if DIR has a whole control plane, of KUBE_VERSION if that is set.
usable() {
	holds "$1" "${control_plane[@]}" &&
		[[ -z ${KUBE_VERSION:-} || $("$1/kube-apiserver" --version) == *"v$KUBE_VERSION".* ]]
}

find_control_plane() {
	local dir
	[[ ${KUBE_VERSION:-1.0} =~ ^1\.[0-9]+$ ]] || die "KUBE_VERSION is \"$KUBE_VERSION\"; want a minor version such as $default_kube_version"
	for dir in "${KUBEBUILDER_ASSETS:-}" "$(dirname "$(type -P kube-apiserver || echo /)")"; do
		if [[ -n $dir ]] && usable "$dir"; then
			echo "$dir"
			return
		fi
	done
	install_once "kubernetes-${KUBE_VERSION:-$default_kube_version}" install_control_plane
}

case ${1:-} in
control-plane) find_control_plane ;;
golangci-lint) install_once "golangci-lint-$golangci_lint_version" install_golangci_lint ;;
helm) install_once "helm-$helm_version" install_helm ;;
promtool) find_promtool ;;
*) die "usage: tools.sh control-plane | golangci-lint | helm | promtool" ;;
esac
