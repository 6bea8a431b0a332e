#!/usr/bin/env bash
# Long lists of names and globs, at startup, in `on`, for late libraries and in readers. How long
# they take is measured by bench/sections/selections.sh.
. "$(dirname "$0")/../lib.sh"

# Makes ./app, which calls f_0_x to f_999_x once for each line of input, and then those of a library
# that it loads late, g_0_x to g_999_x.
build_app() {
	local prefix

	for prefix in f g; do
		seq -f "void ${prefix}_%g_x(void) {}" 0 999 >$prefix.c
		{ echo "void all_$prefix(void) {" && seq -f "${prefix}_%g_x();" 0 999 && echo '}'; } >>$prefix.c
	done
	cat >>f.c <<-'EOF'
		#include <dlfcn.h>
		#include <stdio.h>
		int main(void) {
			for (int c; (c = getchar()) != EOF; puts("done"), fflush(stdout)) {
				all_f();
				((void (*)(void))dlsym(dlopen("./libg.so", RTLD_NOW), "all_g"))();
			}
		}
	EOF
	build f.c -O0 -o app
	build g.c -O0 -fPIC -shared -o libg.so
	{ seq -f 'f_%g_x' 0 10 999 && seq -f 'g_%g_x' 0 10 999; } >names
	seq -f '?_%g*x' 100 999 >globs
}

# traced_names [FLAG...]
traced_names() {
	xrayctl report --json "$@" "$OUT" | query '.functions[] | select(.calls > 0) | .name' | sort
}

a_list_chooses_at_startup_and_in_a_late_library() {
	build_app
	echo | xrayctl record --only @names -- ./app >stdout 2>stderr
	traced_names | diff - <(sort names)
	expect_match stderr "100 of the 200 patterns in .only. match nothing; only 'g_0_x' matches no"
}
check a_list_chooses_at_startup_and_in_a_late_library

lists_choose_in_a_running_process() {
	build_app
	XRAYD_OPTIONS=start=off start traced ./app
	ask
	xrayctl on --only @names --skip @globs "$pid"
	ask
	finish
	collected
	traced_names | diff - <(grep -E '_[0-9]{1,2}_' names | sort)
}
check lists_choose_in_a_running_process

lists_choose_in_a_reader() {
	build_app
	echo | xrayctl record -- ./app >stdout
	traced_names --function @names --function @names --skip @globs |
		diff - <(grep -E '_[0-9]{1,2}_' names | sort)
	traced_names --under @names | diff - <(sort names)
}
check lists_choose_in_a_reader
