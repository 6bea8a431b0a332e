# shellcheck shell=bash
# Shared by the scripts here and .ci/run. Sourcing it changes to the root of the source tree.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# A tree that was configured in place cannot be configured anywhere else.
if [[ -e config.status ]]; then
	build_dir=$PWD
else
	build_dir=$PWD/build
fi

say() {
	echo "== $*" >&2
}

apt_get() {
	local sudo=()

	((EUID == 0)) || sudo=(sudo)
	"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@"
}

# install_packages GROUP...: those of scripts/packages that are missing.
install_packages() {
	local group names name missing=() available=()

	if ! command -v apt-get >/dev/null; then
		say "there is no apt-get here: scripts/packages lists what is needed"
		return 0
	fi
	while read -r group names; do
		[[ -n $group && " $* " == *" $group "* ]] || continue
		read -ra names <<<"$names"
		for name in "${names[@]}"; do
			dpkg-query -W -f '${db:Status-Status}\n' "${name%\?}" 2>/dev/null |
				grep -qx installed || missing+=("$name")
		done
	done <scripts/packages
	((${#missing[@]})) || return 0

	say "installing ${missing[*]%\?}"
	if ((EUID != 0)) && ! command -v sudo >/dev/null; then
		say "that needs root, and there is no sudo: install them as root, then run this again"
		return 1
	fi
	apt_get update || say "some package lists could not be updated"
	for name in "${missing[@]}"; do
		if [[ $name != *\? ]] || apt-cache show "${name%\?}" >/dev/null 2>&1; then
			available+=("${name%\?}")
		fi
	done
	apt_get install -y --no-install-recommends "${available[@]}" >/dev/null
}

# install_npm_packages DIRECTORY: those of package.json, unless that directory has them.
install_npm_packages() {
	! cmp -s package.json "$1/node_modules/.complete" || return 0
	command -v npm >/dev/null || install_packages npm
	say "installing the packages of package.json"
	mkdir -p "$1"
	cp package.json "$1"
	npm install --silent --ignore-scripts --no-package-lock --include=dev --prefix "$1" &&
		cp package.json "$1/node_modules/.complete"
}

# configure DIRECTORY [ARGUMENT...]: unless that has been done.
configure() {
	local source_dir=$PWD

	[[ -e configure ]] || autoreconf -i >/dev/null 2> >(grep -v ': installing ' >&2)
	mkdir -p "$1"
	[[ -e $1/Makefile ]] || (cd "$1" && "$source_dir/configure" -q "${@:2}")
}

# make_in DIRECTORY [ARGUMENT...]
make_in() {
	make -s --no-print-directory --output-sync -j "$(nproc)" -C "$@"
}

build() {
	say "building in $build_dir"
	configure "$build_dir"
	make_in "$build_dir" >/dev/null
}
