# shellcheck shell=bash
# What every script in hack/ starts with.
set -euo pipefail

# shellcheck source=hack/env
source "$(dirname "${BASH_SOURCE[0]}")/../env"

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0" >&2
  exit 2
}

need_linux() {
  [ "$(uname -s)" = Linux ] || die "$1 needs Linux: run this in a Debian virtual machine"
}

need_root() {
  need_linux "$1"
  [ "$EUID" = 0 ] || die "$1 needs root: run this again with sudo"
}

await() { # await WHAT COMMAND...
  local what=$1 deadline=$((SECONDS + ${CLUSTER_TIMEOUT:-120}))
  shift
  until "$@" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || die "gave up waiting for $what"
    sleep "${CLUSTER_POLL_SECONDS:-0.25}"
  done
}

digest() { sha256sum | cut -d' ' -f1; }
