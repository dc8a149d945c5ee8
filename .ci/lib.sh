# shellcheck shell=bash
# Shared by the scripts in this folder. Sourcing it moves to the repository's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export GOWORK=off

# shellcheck disable=SC2034 # used by the scripts
{
	module=$(go list -m)
	unoptimized='-N -l -dwarf=false' # compiler flags for code whose speed does not matter
	# The tests that compare the kernels' answers with known ones, in packages where
	# most tests are about something else.
	answer_tests='Twin|BruteForce|HardInputs|Exact|AtTheEnds|AtTheLimit|Format|^TestHistories$'
}

# Compiling is most of the cost, so every step uses the same flags and shares its
# builds, from any folder. The two largest dependencies are not optimized. Vet has
# a step of its own, so go test need not repeat it for each platform and tag.
GOFLAGS="$(go env GOFLAGS) -trimpath -vet=off -gcflags=all=-dwarf=false"
GOFLAGS+=" '-gcflags=github.com/nats-io/nats-server/...=$unoptimized' '-gcflags=github.com/chromedp/...=$unoptimized'"
export GOFLAGS

scratch=$(mktemp -d)
stop_at_exit= # a process group
trap '[[ -z $stop_at_exit ]] || kill -- "-$stop_at_exit" 2>/dev/null || true; chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT

fail() {
	echo "FAIL: $*" >&2
	exit 1
}

# skip reports a check that this machine cannot run. CI must run them all.
skip() {
	[[ ${CI:-} != true ]] || fail "$*"
	echo "SKIPPED: $*"
}

# need_tool PACKAGE VERSION puts that version of a Go command in .ci/bin.
need_tool() {
	local built
	built=$(go version -m ".ci/bin/${1##*/}" 2>/dev/null) || true
	# A tool built by an older Go cannot read a newer one's packages.
	if [[ $built != *$'\t'"$2"$'\t'* || $built != *": $(go env GOVERSION)"$'\n'* ]]; then
		# Only the standard library, which is already built, and the linter's hot code are optimized.
		GOBIN=$PWD/.ci/bin GOGC=off GOMEMLIMIT=1GiB go install -ldflags='-s -w' -gcflags="all=$unoptimized" \
			-gcflags={std,golang.org/x/tools/go/...,honnef.co/go/tools/go/...}=-dwarf=false "$1@$2"
	fi
}

# need_program PACKAGE NAME... succeeds if one of the names is on PATH, if need
# be by installing a Debian package. It never asks for a password.
need_program() {
	local package=$1 name apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
	shift
	for name; do
		command -v "$name" >/dev/null && return
	done
	command -v apt-get >/dev/null || return
	if ((EUID != 0)); then
		sudo -n true 2>/dev/null || return
		apt=(sudo -n "${apt[@]}")
	fi
	echo "installing $package"
	"${apt[@]}" update || true # one broken source need not stop the others
	"${apt[@]}" install -y --no-install-recommends "$package" >/dev/null && command -v "$1" >/dev/null
}
