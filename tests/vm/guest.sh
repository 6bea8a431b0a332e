# shellcheck shell=bash
# For test files whose cases change the kernel's settings. Such a file sources this in place of
# lib.sh, after it has set KERNEL_ARGUMENTS if it needs any. The whole file then runs again in a
# virtual machine, as root, under a stock Debian kernel. `make check-vm` runs them all.
#
# The guest has no compiler. Its cases can use the scripted_tracee, and the programs listed here.
GUEST_PROGRAMS=(bash cp env find grep jq mktemp mount prlimit setpriv sleep sort stat strace tail unshare xargs)

# copy_to_guest FOLDER FILE...
copy_to_guest() {
	mkdir -p "$guest_root$1"
	cp -rL "${@:2}" "$guest_root$1"
}

run_in_guest() {
	local program

	guest_root=$(mktemp -d -t xrayd-guest.XXXXXX)
	trap 'rm -rf "$guest_root"' EXIT
	for program in "${GUEST_PROGRAMS[@]}"; do
		copy_to_guest /usr/bin "$(type -P "$program")"
	done
	copy_to_guest /opt/bin "${XR_BINDIR:-$BUILD_DIR}"/{xrayd,xrayctl}
	copy_to_guest /opt/lib "$PRELOAD"
	copy_to_guest /usr/lib/locale /usr/lib/locale/C.utf8
	copy_to_guest /opt/tests "$BUILD_DIR/tests/supervise" "$SOURCE_DIR"/tests/{*.sh,bin,e2e,vm}
	(cd "$guest_root/opt" && build_scripted_tracee)
	"$SOURCE_DIR/tests/vm/boot" "$BUILD_DIR/tests/guest-kernel" "${KERNEL_ARGUMENTS:-}" "$guest_root" \
		"PATH=/usr/bin:/bin XR_IN_GUEST=1 XR_BUILD_DIR=/opt XR_BINDIR=/opt/bin XR_LIBDIR=/opt/lib \
		bash /opt/tests/vm/${0##*/} ${case_filter@Q}"
}

# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

if [[ ! -v XR_IN_GUEST ]]; then
	status=0
	trap - EXIT
	run_in_guest || status=$?
	exit "$status"
fi

# shellcheck source=tests/users.sh
. "$SOURCE_DIR/tests/users.sh"

build_scripted_tracee() {
	cp /opt/scripted_tracee .
}

# set_ptrace_scope NUMBER: Yama's. Once it is 3, it cannot be changed.
set_ptrace_scope() {
	echo "$1" >/proc/sys/kernel/yama/ptrace_scope
}

# A case for more than one file: the process lacks the library, and belongs to an ordinary user.
attaching_needs_sudo_at_scope_1() {
	local recorder

	set_ptrace_scope 1
	open_to_all
	start "${as_alice[@]}" ./scripted_tracee
	ask alpha 3
	expect_status 1 "${as_alice[@]}" xrayctl record -p "$pid" --for 1s
	expect_match stderr 'ptrace_scope is 1.*sudo'
	xrayctl record -p "$pid" >record.log 2>&1 {to_program}>&- &
	recorder=$!
	wait_for prints on status_of "$pid" .state
	ask alpha 10
	kill "$recorder"
	wait "$recorder"
	ask alpha 5
	expect_eq "$(status_of "$pid" .state)" off
	finish
	start_xrayd
	collected
	expect_calls alpha 10
}
