#!/usr/bin/env bash
# Programs that clang's -fxray-instrument did not build: -finstrument-functions, and Rust.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../linked.sh"

# Only the scripted_tracee's TRACED functions call the hooks.
build_hooked_tracee() {
	local compiler=${1:-gcc} name

	for name in alpine birch; do
		build_hooked "$compiler" plugin.c -fPIC -shared -DNAME=$name -o lib$name.so
	done
	build_hooked "$compiler" scripted_tracee.c -Dxray_never_instrument=no_instrument_function \
		-Wl,-rpath,\$ORIGIN "${@:2}"
}

play_everything() {
	play 'alpha 1000' 'beta 2' 'nest 5' 'borrow 3 alpine' 'load 4 birch' 'borrow 3 alpine' 'park 10' 'fork 20'
	expect_empty stderr
	wait_for no_segments
}

hooks_count_every_call() {
	build_hooked_tracee "$@"
	play_everything
	expect_calls alpha 1000 beta 32 nest 5 alpine 6 birch 4 plugin_loads 3 plugin_unloads 3
}
for compiler in gcc "${CLANGS[@]}"; do
	check hooks_count_every_call "$compiler"
done
check hooks_count_every_call gcc -fno-pie -no-pie
check hooks_count_every_call gcc -fno-plt -O0

hooks_obey() {
	build_hooked_tracee
	XRAYD_OPTIONS=$1 play_everything
	expect_calls "${@:2}"
}
check hooks_obey 'only=al*' alpha 1000 beta 0 alpine 6 birch 0
check hooks_obey 'skip=al*' alpha 0 beta 32 alpine 0 birch 4
check hooks_obey max_depth=2 alpha 1000 nest 2
check hooks_obey 'mode=flight clock=monotonic' alpha 1000 beta 32

hooks_are_switched_on_and_off() {
	build_hooked_tracee
	XRAYD_OPTIONS=start=off start traced ./scripted_tracee
	ask load 1 birch
	ask alpha 1000
	xrayctl on "$pid"
	ask alpha 200
	ask load 5 birch
	xrayctl off "$pid"
	ask alpha 1000
	xrayctl on "$pid" --only beta
	ask alpha 1000
	ask beta 4
	finish
	expect_calls alpha 200 beta 4 birch 5
}
check hooks_are_switched_on_and_off

has_muted() {
	ask alpha 200000
	prints true status_of "$pid" '.patched < .functions'
}

the_budget_mutes_hooks() {
	build_hooked_tracee
	XRAYD_OPTIONS=budget=5% start traced ./scripted_tracee
	ask nap 1
	wait_for has_muted
	ask alpha 50000000
	ask nap 1
	finish
	expect_calls nap 2
	expect "$(calls alpha) > 0 && $(calls alpha) < 50000000"
}
check the_budget_mutes_hooks

hooks_and_sleds_share_a_process() {
	build_hooked_tracee
	build_plugin alpine
	play 'alpha 2' 'load 3 alpine' 'load 4 birch'
	expect_calls alpha 2 alpine 3 birch 4
	need llvm-xray
	llvm-xray account "$(trace_files)" >accounted
	expect_match accounted 'Functions with latencies: 7$'
}
check hooks_and_sleds_share_a_process

exceptions_pass_through_hooks() {
	build_hooked g++ exceptions.cpp
	traced ./exceptions >stdout
	expect_calls catcher 100 relay 100 thrower 100 cleanup 100
}
check exceptions_pass_through_hooks

a_rust_program_has_readable_names() {
	local rustc=(env RUSTC_BOOTSTRAP=1 rustc -O -Z instrument-xray=always)

	need rustc
	"${rustc[@]}" --print sysroot &>/dev/null || skip 'this rustc has no -Z instrument-xray'
	"${rustc[@]}" -C "symbol-mangling-version=$1" -Z unstable-options "$SOURCE_DIR/tests/programs/areas.rs"
	traced ./areas
	report '.functions[] | "\(.name) \(.calls)"' >names
	expect_match names '^areas::shapes::total(::<areas::shapes::Square>)? 2$'
	expect_match names '^<areas::shapes::Square as areas::shapes::Area>::area 200$'
	expect_no_match names '^_[ZR]|[$]|::h[0-9a-f]{16}'
	rm -r "$OUT"
	XRAYD_OPTIONS='only=areas::shapes::total*' traced ./areas
	expect_emitted 4
}
check a_rust_program_has_readable_names legacy
check a_rust_program_has_readable_names v0
