#!/usr/bin/env bash
# Makes sure that the tests of the HTML page find a browser: CHROMIUM, or chromium
# on PATH. As root on Debian, it installs the package.
set -euo pipefail

type -P "${CHROMIUM:-chromium}" >/dev/null && exit
if [[ -z ${CHROMIUM:-} && $EUID == 0 ]] && type -P apt-get >/dev/null; then
	echo "Installing Chromium" >&2
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-liberation >/dev/null
	exit
fi
echo "${CHROMIUM:-chromium} is not found. Install it (sudo apt-get install chromium), or set CHROMIUM to the path of Chromium or Chrome." >&2
exit 1
