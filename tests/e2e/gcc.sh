#!/usr/bin/env bash
# Sleds from GCC, as xrayd-gcc(7) describes them. cases.sh has the hard programs.
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../gcc.sh"

# Every call that began has ended, and none ended that had not begun.
expect_balanced() {
	expect_eq "$(report '[.functions[] | .unfinished_calls] | add')" 0
	expect_eq "$(info .events)" "$(report '2 * ([.functions[].calls] | add)')"
}

# functions_with_sleds PROGRAM: their symbols, sorted, on one line.
functions_with_sleds() {
	xrayctl extract --symbolize --no-demangle "$1" | grep -oP "function-name: '?\K[^,' ]+" | sort -u | xargs
}

every_form_of_function_is_counted() {
	build_gcc gcc_forms.c "$@"
	./gcc_forms
	traced ./gcc_forms
	expect_calls main 1 has_cold_part 100 rarely 10 has_jump_table 100 jumps_through_pointer 100 \
		has_inline_return 100 größe 100 has_nested_function 100 \
		is_naked 0 is_left_out 0 is_left_out_as_for_clang 0
	expect_eq "$(report '[.functions[] | select(.name | startswith("nested")) | .calls] | add')" 100
	expect_balanced
}
check every_form_of_function_is_counted
check every_form_of_function_is_counted -O0 -g3 -pipe -fverbose-asm
check every_form_of_function_is_counted -Os -fno-pie -no-pie
check every_form_of_function_is_counted -masm=intel -fno-plt -fcf-protection
check every_form_of_function_is_counted -masm=intel -fno-pie -no-pie -mtune=k8
check every_form_of_function_is_counted -fcf-protection=none -mfunction-return=thunk -mindirect-branch=thunk
check every_form_of_function_is_counted -fcf-protection=none -mfunction-return=thunk-inline -mindirect-branch=thunk-inline
check every_form_of_function_is_counted -flto=2 -flto-partition=max -g -fstack-protector-strong
check every_form_of_function_is_counted -ffunction-sections -Wl,--gc-sections -Wa,-mbranches-within-32B-boundaries

# The check of the forms above means little unless GCC really emits them.
the_forms_are_there() {
	need objdump
	build_gcc gcc_forms.c -fcf-protection -masm=intel
	objdump -d gcc_forms >code
	expect_match <(grep -A 8 '<has_cold_part.cold>:' code) 'jmp.*<rarely>'
	expect_match <(grep -A 30 '<has_jump_table>:' code) 'notrack jmp'
	expect_match <(grep -A 16 '<jumps_through_pointer>:' code) 'jmp +\*'
}
check the_forms_are_there

nothing_is_linked_and_llvm_reads_the_map() {
	need llvm-xray readelf
	build_gcc gcc_forms.c
	expect_eq "$(readelf -d gcc_forms | grep -oP 'NEEDED.*\[\K[^]]*')" libc.so.6
	expect_no_match <(readelf -sW gcc_forms) 'xray|fentry|mcount|__return__|__monstartup'
	diff <(llvm-xray extract --symbolize gcc_forms | grep -v größe) <(xrayctl extract --symbolize gcc_forms | grep -v größe)
}
check nothing_is_linked_and_llvm_reads_the_map

# Both files have a copy of the inline functions, and the second base class needs a thunk.
the_linker_drops_the_sleds_of_what_it_drops() {
	need "ld.$1"
	cat >shared.h <<-'EOF'
		struct First { virtual int one() { return 1; } };
		struct Second { virtual int two() = 0; };
		struct Both : First, Second { __attribute__((noipa)) int two() override { return 2; } };
		__attribute__((noipa)) inline int twice(int x) { if (x < 0) throw x; return 2 * x; }
	EOF
	echo '#include "shared.h"
		int unused() { return 7; }
		__attribute__((noipa)) int other(Second &s) { return twice(s.two()); }' >other.cpp
	echo '#include "shared.h"
		int other(Second &);
		int main() { Both both; return other(both) + twice(3) != 10; }' >main.cpp
	build_gcc main.cpp other.cpp -fuse-ld="$1" -ffunction-sections -Wl,--gc-sections
	traced ./main
	expect_eq "$(report '[.functions[] | "\(.name) \(.calls)"] | sort | join(", ")')" \
		'Both::two() 1, main 1, other(Second&) 1, twice(int) 2'
	expect_balanced
	expect_no_match <(functions_with_sleds main) unused
}
for linker in bfd gold lld; do
	check the_linker_drops_the_sleds_of_what_it_drops $linker
done

sleds_are_switched_in_the_program_and_its_plugins() {
	build_gcc plugin.c -fPIC -shared -DNAME=birch -o libbirch.so
	build_gcc scripted_tracee.c -Dnoinline=noipa -Wl,-rpath,\$ORIGIN
	XRAYD_OPTIONS=start=off start traced ./scripted_tracee
	ask alpha 1000
	xrayctl on "$pid"
	ask alpha 200
	ask borrow 5 birch
	xrayctl off "$pid"
	ask alpha 1000
	finish
	expect_calls alpha 200 birch 5
}
check sleds_are_switched_in_the_program_and_its_plugins

events_and_arguments_are_recorded() {
	cat >events.c <<-'EOF'
		__attribute__((noipa, xray_log_args(1))) void marked(long x) { __xray_customevent("custom", x); }
		__attribute__((noipa)) void listed(long x) { x ? __xray_typedevent(x, "typed", 5) : (void)0; }
		int main(void) { marked(4); listed(77); return 0; }
	EOF
	printf '[always]\nfun:listed=arg1\n' >list
	build_gcc events.c -Wall -Wpedantic -Werror -Wa,--xray-attr-list=list "$@"
	traced ./events
	xrayctl convert --symbolize -f yaml "$OUT" >records
	expect_match records 'function: marked, args: \[ 4 \]'
	expect_match records 'function: listed, args: \[ 77 \]'
	expect_match records 'kind: custom-event.*data: cust }'
	expect_match records 'type: 77,.*kind: typed-event.*data: typed }'
}
check events_and_arguments_are_recorded
check events_and_arguments_are_recorded -flto -masm=intel

write_sizes() {
	cat >sizes.c <<-'EOF'
		volatile int sink;
		#define TEN sink++; sink++; sink++; sink++; sink++; sink++; sink++; sink++; sink++; sink++;
		__attribute__((noipa)) void small(void) { sink++; }
		__attribute__((noipa)) void large(void) { TEN TEN TEN TEN TEN }
		__attribute__((noipa)) void loops(void) { while (sink > 99) sink--; }
		__attribute__((noipa)) void jumps_back(void) { if (__builtin_expect(sink, 0)) sink = 2; sink++; sink++; }
		__attribute__((noinline)) static void cloned(int x, int unused) { sink = x; }
		int main(void) { small(); large(); loops(); jumps_back(); cloned(sink, 1); cloned(sink, 1); return 0; }
	EOF
}

# only_these_get_sleds SYMBOLS THRESHOLD LIST [FLAG...]
only_these_get_sleds() {
	write_sizes
	printf '%b' "$3" >list
	build_gcc sizes.c -Wa,--xray-instruction-threshold="$2" -Wa,--xray-attr-list=list "${@:4}"
	./sizes
	expect_eq "$(functions_with_sleds sizes | sed 's/\.[^ ]*//g')" "$1"
}
check only_these_get_sleds 'cloned jumps_back large loops main small' 1 ''
check only_these_get_sleds 'large loops' 40 ''
check only_these_get_sleds 'large loops' 40 '' -flto
check only_these_get_sleds 'loops small' 40 '[always]\nfun:sm*\n[never]\nfun:large\n'
check only_these_get_sleds 'cloned' 1 '[never]\nfun:*\n[always]\nfun:cloned'
check only_these_get_sleds 'main small' 1 '\xef\xbb\xbf# Notepad\r\n[never] \r\n\r\n fun:[cjl]*\r\n'

the_list_that_report_writes_leaves_hot_functions_out() {
	echo '__attribute__((noipa)) void hot(void) {}
		int main(void) { for (int i = 0; i < 200000; i++) hot(); return 0; }' >hot.c
	build_gcc hot.c
	traced ./hot
	xrayctl report --write-attr-list list >stdout
	build_gcc hot.c -Wa,--xray-attr-list=list
	expect_eq "$(functions_with_sleds hot)" main
}
check the_list_that_report_writes_leaves_hot_functions_out

# the_build_stops REGEX FLAG [LIST]
the_build_stops() {
	use_gcc_sleds
	write_sizes
	printf '%b' "${3:-}" >list
	expect_status 1 "$GCC" "$(pkg-config --cflags xrayd-gcc | xargs)" -c sizes.c "$2"
	expect_match stderr "$1"
	[[ ! -e sizes.o ]]
	# Flags that work, and a program that they can trace, so that only $2 is to blame.
	build_gcc sizes.c
	traced ./sizes
	expect_calls small 1
}
check the_build_stops 'need 64-bit code' -m32
check the_build_stops 'remove -p, -pg' -pg
check the_build_stops 'do not work with -mcmodel=large' -mcmodel=large
check the_build_stops 'expected a whole number' -Wa,--xray-instruction-threshold=many
check the_build_stops 'unknown flag --xray-threshold' -Wa,--xray-threshold=1
check the_build_stops 'absent.*No such file' -Wa,--xray-attr-list=absent
check the_build_stops "list:2: 'src:a.c': expected" -Wa,--xray-attr-list=list '[never]\nsrc:a.c\n'
check the_build_stops 'list:1: .*before the first function' -Wa,--xray-attr-list=list 'fun:small\n'
check the_build_stops 'not UTF-8 text' -Wa,--xray-attr-list=list '\xff\xfe[\0n\0'

# example TITLE: the text of the manual's example under that heading.
example() {
	sed -n "/^\.SS $1/,/^\.EE/p" "$SOURCE_DIR/man/xrayd-gcc.7" | sed '1,/^\.EX/d; $d; s/\\-/-/g; s/\\(aq/'\''/g'
}

the_manuals_example_works_for() {
	use_gcc_sleds
	write_sizes
	mv sizes.c app.c
	export CC=$GCC CFLAGS='-O2 -flto'
	case $1 in
	Make)
		need make
		example Make >Makefile
		MAKEFLAGS='' LDFLAGS=$CFLAGS make app.o app
		;;
	CMake)
		need cmake make
		printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(app C)' 'add_executable(app app.c)' >CMakeLists.txt
		example CMake >>CMakeLists.txt
		cmake . && MAKEFLAGS='' make
		;;
	Meson)
		need meson ninja
		echo "project('app', 'c')" >meson.build
		example Meson >>meson.build
		meson setup build && ninja -C build && cp build/app .
		;;
	esac
	traced ./app
	expect_calls small 1 large 1
}
for system in Make CMake Meson; do
	check the_manuals_example_works_for $system
done
