#!/usr/bin/env bash
# Libraries that do not announce themselves to the tracer: traced, or else named in the trace.
. "$(dirname "$0")/../lib.sh"

# build_library sleds|hooks [FLAG...]: makes ./libone.so, which has no constructor, and ./opens.
build_library() {
	local tracing=(-fxray-instrument -fxray-instruction-threshold=1)

	[[ $1 == sleds ]] || tracing=(-finstrument-functions)
	echo 'long one(long x) { return x + 1; }' >one.c
	compile "$CLANG" -O2 -fPIC -shared "${tracing[@]}" one.c -o libone.so -Wl,--no-as-needed "${@:2}"
	build opens.c -w -fno-xray-instrument
}

expect_warning() {
	expect_match <(report '.warnings[]') "$1"
}

# HOW KIND [FLAG...]
it_is_traced_through_reloads() {
	build_library "${@:2}"
	expect_status 0 traced ./opens "$1" ./libone.so <<<'open 10 check close open 20 close open close-another 40'
	expect_empty stderr
	expect_calls one 70
}

# The plugin's old place is inaccessible or reused, so a patcher that wrote there would fail.
it_is_switched_until_it_is_closed() {
	build_library "${@:2}"
	XRAYD_OPTIONS=start=off start traced ./opens "$1" ./libone.so
	ask open
	ask 1
	ask close-another
	xrayctl on "$pid"
	ask 10
	ask close-another
	expect "$(status_of "$pid" .patched) > 0"
	xrayctl off "$pid"
	ask 100
	xrayctl on "$pid"
	ask close
	expect_eq "$(status_of "$pid" .patched)" 0
	xrayctl off "$pid"
	finish
	collected
	expect_calls one 10
}

for test in it_is_traced_through_reloads it_is_switched_until_it_is_closed; do
	for kind in sleds hooks; do
		check $test deepbind $kind
		check $test namespace $kind
		check $test plain $kind -nostartfiles
	done
done
check it_is_traced_through_reloads deepbind hooks -fno-plt -Wl,-z,now,--hash-style=sysv
check it_is_traced_through_reloads namespace sleds -nostartfiles

missed_constructors_are_reported() {
	build_plugin one "${@:3}"
	build opens.c
	expect_status 137 xrayctl record -- ./opens "$1" ./libone.so <<<'open 10 die'
	expect_calls one 10 plugin_loads 0
	expect_warning "libone.so .*$2.*constructors"
}
check missed_constructors_are_reported namespace dlmopen
check missed_constructors_are_reported plain nostartfiles -nostartfiles

a_library_that_is_found_late_is_reported() {
	build_library sleds -nostartfiles
	build opens.c -finstrument-functions
	traced ./opens plain ./libone.so <<<"open global $*"
	expect_warning 'libone.so .*found late'
}
check a_library_that_is_found_late_is_reported close
check a_library_that_is_found_late_is_reported

the_programs_own_hooks_are_left_alone() {
	echo '#include <stdio.h>
		void __cyg_profile_func_enter(void *function, void *caller) { puts("own hook"); }' >hook.c
	compile "$CLANG" -shared -fPIC hook.c -o libhook.so
	build_library hooks ./libhook.so
	expect_status 0 traced ./opens deepbind ./libone.so <<<'open 3'
	expect_eq "$(grep -c 'own hook' stdout)" 3
	expect_warning 'libhook.so defines .*libone.so'
}
check the_programs_own_hooks_are_left_alone

a_map_that_gold_dropped_is_reported() {
	need ld.gold
	build_library sleds -fuse-ld=gold -Wl,--gc-sections
	expect_status 0 xrayctl record -- ./opens plain ./libone.so <<<'open 3'
	expect_no_match stderr 'needs sleds|small functions'
	expect_warning 'libone.so has sleds, but no section xray_instr_map'

	compile "$CLANG" -O2 -fPIC -shared one.c -fuse-ld=gold -o libone.so
	expect_status 0 traced ./opens plain ./libone.so <<<'open 3'
	expect_empty stderr
}
check a_map_that_gold_dropped_is_reported

a_file_without_section_headers_is_reported() {
	build threads.c
	dd if=/dev/zero of=threads bs=1 seek=60 count=4 conv=notrunc status=none # e_shnum, e_shstrndx
	traced ./threads 1 1
	expect_warning 'threads has sleds, but no section'
}
check a_file_without_section_headers_is_reported

every_warning_is_in_every_snapshot() {
	local name file flags=()

	need ld.gold
	for name in one two three four; do
		build_plugin $name -fuse-ld=gold -Wl,--gc-sections
		flags+=("-l$name")
	done
	build_scripted_tracee -Wl,--no-as-needed -L. "${flags[@]}"
	XRAYD_OPTIONS=mode=flight start traced ./scripted_tracee
	ask alpha 1
	xrayctl flush "$pid"
	ask alpha 1
	finish
	collected
	expect_eq "$(trace_files | wc -l)" 2
	for file in $(trace_files); do
		expect_eq "$(TRACE=$file report '[.warnings[] | select(test("has sleds"))] | length')" 4
	done
}
check every_warning_is_in_every_snapshot

# The two in namespaces have no libc, of which glibc has room for only a few copies.
threads_may_open_and_close_at_once() {
	build_library sleds -nostdlib
	for name in a b d e; do cp libone.so lib$name.so; done
	build_library sleds
	build opens_in_threads.c
	traced ./opens_in_threads ./lib{a,b,one,d,e}.so
	expect_calls one 1500
}
check threads_may_open_and_close_at_once

# close|iterate [FLAG...]
a_child_may_use_a_library_while_its_parent_does() {
	build forks_while_closing.c -w "${@:2}"
	expect_status 0 traced ./forks_while_closing "$1"
}
check a_child_may_use_a_library_while_its_parent_does close -fno-xray-instrument
check a_child_may_use_a_library_while_its_parent_does iterate -fno-xray-instrument
check a_child_may_use_a_library_while_its_parent_does close

a_wrapper_of_dlopen_may_make_up_its_handles() {
	echo 'void *dlopen(const char *path, int flags) { return (void *)8; }
		void *dlvsym(void *handle, const char *name, const char *version) { return handle; }
		int dlclose(void *handle) { return 7; }' >wrapper.c
	echo '#include <dlfcn.h>
		int main(void) { return dlclose(dlvsym(dlopen("any", RTLD_NOW), "any", "1")); }' >wrapped.c
	compile "$CLANG" -shared -fPIC wrapper.c -o libwrapper.so
	compile "$CLANG" -D_GNU_SOURCE wrapped.c ./libwrapper.so -o wrapped
	expect_status 7 traced ./wrapped
}
check a_wrapper_of_dlopen_may_make_up_its_handles

more_libraries_than_the_soft_limit_on_files_all_have_names() {
	local i libraries=()

	(($(ulimit -Hn) >= 512)) || skip "the hard limit on open files is too low"
	build threads.c -c -o threads.o
	build_plugin plugin
	for i in {1..80}; do
		cp libplugin.so "libcopy$i.so"
		libraries+=("-lcopy$i")
	done
	"$CLANG" -pthread threads.o -o threads -L. -Wl,--no-as-needed,-rpath,"$PWD" "${libraries[@]}"
	(ulimit -Sn 64 && xrayctl record -- ./threads 1 10)
	expect_eq "$(info '.processes[0].modules | length')" 81
	expect_eq "$(info '.warnings | join("; ")')" ''
}
check more_libraries_than_the_soft_limit_on_files_all_have_names
