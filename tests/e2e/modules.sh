#!/usr/bin/env bash
# However the code was built, linked and loaded, it is traced under its own names.
. "$(dirname "$0")/../lib.sh"

an_executable_built_with() {
	[[ $* != *lld* ]] || need ld.lld
	build_scripted_tracee "$@"
	play 'alpha 100' 'nest 5'
	expect_empty stderr
	expect_calls alpha 100 nest 5
}
check an_executable_built_with -fno-pie -no-pie
check an_executable_built_with -O0
check an_executable_built_with -Os "$LANDING_PADS"
check an_executable_built_with -fuse-ld=lld -flto -Wl,--gc-sections
check an_executable_built_with -Wl,-z,now,-z,noseparate-code

an_executable_without_LLVMs_runtime() {
	CLANG=$1 build scripted_tracee.c -c -o scripted_tracee.o
	"$1" scripted_tracee.o -o scripted_tracee
	play 'alpha 100'
	expect_calls alpha 100
}

a_reused_address_is_never_misnamed() {
	local CLANG=$1 name

	build dlopen_reuse.c -Wl,-rpath,\$ORIGIN
	for name in plugin_a plugin_b; do
		build dlopen_reuse.c -fPIC -shared -DPLUGIN=$name -o lib$name.so
	done
	mkdir elsewhere
	XRAYD_OPTIONS=out=$OUT env -C elsewhere traced ../dlopen_reuse
	expect_calls use_plugin 2 plugin_a 100 plugin_b 200
}

plugins_are_traced_from_constructor_to_destructor() {
	local CLANG=$1

	build_scripted_tracee "${@:2}"
	build_plugin one
	build_plugin two
	play 'borrow 10 one' 'borrow 20 two' 'borrow 30 one' 'load 40 two'
	expect_empty stderr
	expect_calls one 40 two 60 plugin_loads 4 plugin_unloads 4
}

a_host_without_sleds_has_its_plugins_traced() {
	plugins_are_traced_from_constructor_to_destructor "$1" -fno-xray-instrument
}

a_linked_library_is_traced() {
	local CLANG=$1

	build_plugin one
	build_scripted_tracee -Wl,--no-as-needed -L. -lone
	play 'load 10 one' 'alpha 20'
	expect_calls one 10 alpha 20 plugin_loads 1 plugin_unloads 1
}

for clang in "${CLANGS[@]}"; do
	check an_executable_without_LLVMs_runtime "$clang"
	check a_reused_address_is_never_misnamed "$clang"
	check plugins_are_traced_from_constructor_to_destructor "$clang"
	check a_host_without_sleds_has_its_plugins_traced "$clang"
	check a_linked_library_is_traced "$clang"
done

a_stripped_executable_is_counted() {
	build threads.c -s
	traced ./threads 2 50
	expect_eq "$(report '[.functions[].calls] | tojson')" '[100]'
}
check a_stripped_executable_is_counted

an_executable_started_through_the_loader_is_traced() {
	build threads.c
	traced "$(readelf -l threads | grep -oP 'interpreter: \K[^]]+')" ./threads 2 50
	expect_calls work 100
}
check an_executable_started_through_the_loader_is_traced

a_path_may_hold_any_character() {
	local program=$'a dir/caf\xc3\xa9 "1"\t%s.x'

	mkdir 'a dir'
	build threads.c -o "$program"
	traced "$program" 2 50
	expect_calls work 100
}
check a_path_may_hold_any_character

an_xray_shared_library_is_traced() {
	local CLANG=clang-22

	build_plugin one -fxray-shared
	build_scripted_tracee "$@"
	play 'borrow 10 one' 'load 20 one'
	expect_empty stderr
	expect_calls one 30
}
check an_xray_shared_library_is_traced -rdynamic
check an_xray_shared_library_is_traced -Wl,--no-as-needed -L. -lone

deeply_bound_plugins_are_told_apart() {
	build_scripted_tracee
	build_plugin one
	build_plugin two
	play 'deepbind 10 one' 'deepbind 20 two' 'deepbind 30 one'
	expect_calls one 40 two 20
}
check deeply_bound_plugins_are_told_apart

a_plugin_can_be_reloaded_without_end() {
	local commands

	build_scripted_tracee
	build_plugin one
	mapfile -t commands < <(yes 'borrow 1 one' | head -n 3000)
	play "${commands[@]}"
	expect_calls one 3000
}
check a_plugin_can_be_reloaded_without_end

a_plugin_rebuilt_under_the_same_name_gets_its_new_names() {
	build_scripted_tracee
	build_plugin one
	start traced ./scripted_tracee
	ask borrow 10 one
	xrayctl flush "$pid"
	rm libone.so
	build_plugin one -Dplugin_loads=loads_again
	ask borrow 10 one
	finish
	expect_calls one 20 plugin_loads 1 loads_again 1
}
check a_plugin_rebuilt_under_the_same_name_gets_its_new_names
