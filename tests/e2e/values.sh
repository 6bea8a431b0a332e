#!/usr/bin/env bash
# Capturing arguments and results with `args`. e2e/calls.sh has the commands that read them.
. "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/gcc.sh
. "$SOURCE_DIR/tests/gcc.sh"
# shellcheck source=tests/attach.sh
. "$SOURCE_DIR/tests/attach.sh"

# The tests may run in a container, and so under a seccomp filter.
export XRAYD_OPTIONS=follow_pointers=always

seeds=1 functions=100
[[ ! -v XR_STRESS ]] || seeds=${XR_SEEDS:-20} functions=300

# build_with COMPILER SOURCE [FLAG...]: with debug information.
build_with() {
	if [[ $1 == gcc ]]; then
		build_gcc "$2" -g "${@:3}"
	elif [[ $CPU == aarch64 && $1 != *-1[46] ]]; then
		# Or clang would call copies of a function that are made for constant arguments.
		CLANG=$1 build "$2" -g -mllvm -funcspec-max-clones=0 "${@:3}"
	else
		CLANG=$1 build "$2" -g "${@:3}"
	fi
}

# expect_values FUNCTION LINE...: one line for each call, as `xrayctl calls` shows its values.
expect_values() {
	xrayctl calls "$1" "$OUT" | sed -nE 's/^ *[0-9.]+s +[0-9.]+ [a-z]+ +[0-9]+( +|$)//p' |
		sed -E 's/=0x[0-9a-f]{8,}/=ADDRESS/g' >values.found
	printf '%s\n' "${@:2}" | diff - values.found
}

# Prints "FUNCTION NAME VALUE" lines. jq would round the large numbers.
flatten_calls() {
	awk '/^  "functions"/ { is_past = 1 }
		is_past { next }
		{ key = $1; gsub(/[":]/, "", key); value = $2; sub(/,$/, "", value) }
		/^      "name"/ { split(value, words, /[".]/); name = words[2] }
		/^      "/ { group = key }
		/^      "result"/ && value != "{" { print name, key, value }
		/^        "/ && (group == "args" || group == "result") {
			print name, (group == "result" ? "result." : "") key, value
		}'
}

# Prints how many values are right, unavailable and wrong, and the wrong ones on stderr.
compare_values() {
	awk 'NR == FNR { expected[$1, $2] = $3; count++; next }
		$3 == "null" { next }
		{ wanted = expected[$1, $2] }
		wanted "" == $3 "" || (wanted ~ /\./ && wanted + 0 == $3 + 0) { right++; next }
		{ wrong++; print $0, "should be", wanted >"/dev/stderr" }
		END { print right + 0, count - right - wrong, wrong + 0 }' "$@"
}

# no_random_value_is_wrong COMPILER FLAGS MOST_UNAVAILABLE_PERCENT [SEED]
no_random_value_is_wrong() {
	local seed first=${4:-1} count=$functions flags counts right=0 unavailable=0 allowed=$3

	build random_signatures.c
	read -r -a flags <<<"$2"
	(($# < 4)) || count=240
	for ((seed = first; seed < first + seeds; seed++)); do
		./random_signatures "$seed" "$count" >random.c
		build_with "$1" random.c "${flags[@]}" -w
		rm -rf "$OUT"
		xrayctl record --args 'f[0-9]*' -- ./random >printed
		xrayctl calls --json -n $((2 * count)) 'f[0-9]*' "$OUT" | flatten_calls >captured
		compare_values printed captured >compared
		read -r -a counts <compared
		((counts[2] == 0)) || fail "${counts[2]} values are wrong with seed $seed"
		right=$((right + counts[0])) unavailable=$((unavailable + counts[1]))
	done
	note "$right right, 0 wrong, $unavailable unavailable ($((100 * unavailable / (right + unavailable)))%)"
	# On AArch64, so are the results that are returned in memory.
	[[ $CPU != aarch64 ]] || allowed=$((allowed + 15))
	expect "right > count && 100 * unavailable <= $allowed * (right + unavailable)"
}
for compiler in gcc "$CLANG" "${CLANGS[-1]}"; do
	TIMEOUT=$((60 + 60 * seeds)) check no_random_value_is_wrong "$compiler" -O0 0
	TIMEOUT=$((60 + 60 * seeds)) check no_random_value_is_wrong "$compiler" -O2 45
done
# A small struct on the stack that clang's callers skip, and a location that GCC gives too early.
TIMEOUT=$((60 + 60 * seeds)) check no_random_value_is_wrong clang-16 -Os 45 8
TIMEOUT=$((60 + 60 * seeds)) check no_random_value_is_wrong gcc '-O3 -gno-variable-location-views' 45 9

# Clang 22 gives `a` the register of `b`, and `b` no location.
an_assignment_at_the_entry_is_not_taken_for_the_argument() {
	cat >assigns.c <<-'EOF'
		volatile long sink;
		static __attribute__((noinline)) void f(unsigned a, short unused, unsigned b) { a = b; sink = a; }
		int main(int argc, char **argv) { f(argc + 10, argc, argc + 20); return 0; }
	EOF
	build_with "$1" assigns.c
	xrayctl record --args 'f*' -- ./assigns
	expect_match <(xrayctl calls 'f*' "$OUT") 'a=(11|unavailable), '
}
check an_assignment_at_the_entry_is_not_taken_for_the_argument "${CLANGS[-1]}"
check an_assignment_at_the_entry_is_not_taken_for_the_argument gcc

c_types_are_captured() {
	local long

	build_with "$1" values.c "${@:2}"
	xrayctl record --args scalars --args many --args mirror --args text \
		--args 'run(id, job->path, job->next->path, job->next->next->path, job->at, job->tag)' \
		--args 'run(job->small, job->negative, job->number, job->words[1], *job->path)' -- ./values
	rm values
	expect_values scalars 'a=-5, b=65535, c=-1099511627776, d=true, e=GREEN, f=0.25, g=-1.5 -> -6' \
		'a=0, b=0, c=0, d=false, e=BLACK, f=0, g=0 -> -1'
	expect_values many 'a=1, b=2, c=3, d=4, e=5, f=6, g=-7, h="A" -> 79'
	expect_values mirror 'p.x=3, p.y=0.5 -> x=-3, y=-0.5'
	xrayctl calls --json run "$OUT" >run.json
	expect_eq "$(query '[.calls[].args[]] | tojson' <run.json)" \
		'[7,"/a","/b",null,3,0.5,"abcd",5,-200,77,"two",47,8,null,null,null,null,null,null,null,null,null,null,null]'
	expect_eq "$(query '.functions[0].types["job->path"]' <run.json)" 'const char *'
	printf -v long 'x%.0s' {1..512}
	expect_values text 's="before" -> "before"' 's=null -> null' 's=null -> null' 's=null -> null' \
		"s=\"$long\"... -> \"$long\"..." 's="xxx"... -> "xxx"...' 's="xx" -> "xx"' \
		"s=\"$long\" -> \"$long\"" 's="" -> ""'
	expect_eq "$(xrayctl calls --json nap "$OUT" | query '[.calls[].args[]] | length')" 0
	xrayctl fdr-dump --verify "$(trace_files)" >/dev/null
}
check c_types_are_captured "$CLANG"
check c_types_are_captured "$CLANG" -gdwarf-4 -gsplit-dwarf
check c_types_are_captured gcc
check c_types_are_captured gcc -O0 -gdwarf-2

cpp_types_are_captured() {
	local twice='"longer than the inline bufferlonger than the inline buffer"'

	[[ $CPU != aarch64 ]] || twice=unavailable # it is returned in memory
	build_with "$1" classes.cpp -std=c++17 "${@:2}"
	xrayctl record --args put --args 'put(this->name, this->inherited)' --args twice --args sum \
		--args db::Table::Table -- ./classes
	expect_values put \
		'this=ADDRESS, key="a\x00b", value="abc", count=4, mode=Write, this->name="users", this->inherited=11 -> 367'
	expect_values twice 'word="longer than the inline buffer", owner.held=6, after=9 -> '"$twice"
	expect_values sum 'arg1=1, arg2=2 -> 3'
	expect_values db::Table::Table 'this=ADDRESS, rows=3'
}
check cpp_types_are_captured "$CLANG"
check cpp_types_are_captured gcc -O0

members_are_reached_or_refused_with_the_cause() {
	local args message

	build_with "$1" members.cpp -std=c++17
	xrayctl record --args 'run(job.own->id, job.shared->id, job.closed->id, job.empty->id, job.few[2])' \
		--args tagged --args twins --args 'store(char const*)*' --args 'store(long)(key)' -- ./members
	expect_values run 'job.own->id=1, job.shared->id=2, job.closed->id=3, job.empty->id=null, job.few[2]=6'
	expect_values tagged 't.tag=7, t.(anonymous)=unavailable, t.rows=unavailable'
	expect_values twins 't.id#1=1, t.id#2=2 -> id#1=1, id#2=2'
	expect_values 'store(char const*)' 'key="k"'
	expect_values 'store(long)' 'key=9'
	while IFS='|' read -r args message; do
		expect_status 1 xrayctl record --args "$args" -- ./members
		expect_match stderr "$message"
	done <<-'EOF'
		run(job.own->di)|job.own has no member 'di'; it has id$
		run(job.far)|'far' of job cannot be captured, as it is in a virtual base class
		run(job.count)|as it is static
		run(job.size)|as it is a function
		run(job.size())|cannot have a call or a cast
		run(job.few[3])|job.few has only 3 elements
		tagged(t.rows[0][0])|t.rows is an array of arrays
		store(char const*)|for one C\+\+ overload, write
	EOF
}
check members_are_reached_or_refused_with_the_cause "$CLANG"
check members_are_reached_or_refused_with_the_cause gcc

members_that_the_function_does_not_read_are_stored() {
	build_with "$1" unread_members.c "${@:2}"
	xrayctl record --args 'reads_*(request->id)' -- ./unread_members
	expect_values reads_size 'request->id=7 -> 30'
	expect_values reads_nothing 'request->id=8 -> 0'
}
check members_that_the_function_does_not_read_are_stored gcc
check members_that_the_function_does_not_read_are_stored gcc -flto -DCURE=noipa
check members_that_the_function_does_not_read_are_stored "$CLANG" -DCURE=weak

slots_that_another_convention_fills_later_are_not_read() {
	echo '__attribute__((ms_abi)) long add(long a, long b) { return a + b; }
		int main(void) { return add(1, 2) != 3; }' >foreign.c
	build_with gcc ./foreign.c -O0
	xrayctl record --args add -- ./foreign
	expect_values add 'a=unavailable, b=unavailable -> unavailable'
}
check slots_that_another_convention_fills_later_are_not_read

a_separate_debug_file_gives_the_types() {
	need objcopy
	build_with "$CLANG" values.c -o whole
	objcopy --only-keep-debug whole values.debug
	objcopy --strip-all --add-gnu-debuglink=values.debug whole values
	XRAYD_OPTIONS+=" args='run(id, job->next->path)'" traced ./values
	collected
	expect_values run 'id=7, job->next->path="/b"' 'id=8, job->next->path=null'
}
check a_separate_debug_file_gives_the_types

registers_are_captured_without_types() {
	build values.c "$1"
	xrayctl record --args many --args 'text(arg1:str, result:hex)' --args 'scalars(arg1:int, arg3)' -- ./values
	expect_values many 'arg1=1, arg2=2, arg3=3, arg4=4, arg5=5, arg6=6 -> 79'
	expect_eq "$(xrayctl calls --json text "$OUT" | query '.calls[0].args.arg1')" before
	expect_eq "$(xrayctl calls --json scalars "$OUT" | query '.calls[0].args | tojson')" '{"arg1":-5,"arg3":-1099511627776}'
	expect_status 1 xrayctl record --args 'run(id)' -- ./values
	expect_match stderr "'id' needs debug information.*arg1 to arg6"
}
check registers_are_captured_without_types -g0
check registers_are_captured_without_types -gline-tables-only

mistakes_are_refused_before_the_program_starts() {
	local args message

	build_with "$CLANG" values.c
	while IFS='|' read -r args message; do
		expect_status 1 xrayctl record --args "$args" -- ./values
		expect_match stderr "$message"
		expect_empty stdout
	done <<-'EOF'
		run(jb)|no parameter 'jb'; it has id, job$
		run(job->pth)|job has no member 'pth'; it has path, next, at,
		run(job->next->at.z)|job->next->at has no member 'z'; it has x, y$
		run(id->x)|id has the type int, which has no members
		run(id:str)|cannot point to a string
		run(*job)|not captured whole; name some of its members: path,
		run(result)|no parameter 'result'
		run(id + 1)|is not a value such as
		run(id,)|is not a value such as
		run(id|lacks a '\)'
		(id)|names no function
	EOF
	xrayctl record --args rnu --args text --skip text -- ./values 2>stderr
	expect_match stderr "args 'rnu' matches no function"
	expect_match stderr "args 'text' captures nothing"
}
check mistakes_are_refused_before_the_program_starts

a_mistake_in_a_linked_library_is_refused() {
	build_plugin plugin -g
	build_scripted_tracee -Wl,--no-as-needed -L. -lplugin
	expect_status 1 xrayctl record --args 'plugin(y)' -- ./scripted_tracee
	expect_match stderr "no parameter 'y'; it has x"
}
check a_mistake_in_a_linked_library_is_refused

a_late_library_gets_values_and_its_warning_is_in_the_trace() {
	build_plugin plugin -g
	build_scripted_tracee
	XRAYD_OPTIONS='args=plugin(x,y)' play 'load 1 plugin'
	collected
	expect_match <(info '.warnings[]') "no parameter 'y'; it has x"
	expect_eq "$(xrayctl calls --json plugin "$OUT" | query '.calls[0] | [.result - .args.x, .args.y] | tojson')" '[1,null]'
}
check a_late_library_gets_values_and_its_warning_is_in_the_trace

on_changes_what_is_captured() {
	build_scripted_tracee -g
	XRAYD_OPTIONS="start=off mode=$1" start traced ./scripted_tracee
	ask nap 1
	expect_status 1 xrayctl on "$pid" --args 'nap(ms)'
	expect_match stderr "no parameter 'ms'; it has duration_ms"
	expect_eq "$(status_of "$pid" .patched)" 0
	xrayctl on "$pid" --args nap
	ask nap 2
	xrayctl on "$pid" --args 'nap(arg1:hex)'
	ask nap 3
	xrayctl on "$pid"
	ask nap 4
	xrayctl on "$pid" --args nap
	ask nap 5
	finish
	collected
	expect_values nap duration_ms=2 arg1=0x3 - duration_ms=5
}
check on_changes_what_is_captured stream
check on_changes_what_is_captured flight

a_running_process_is_checked_before_it_is_attached_to() {
	build_target -g
	start_target read
	expect_status 1 xrayctl record -p "$pid" --for 1ms --args 'probe(nothing)'
	expect_match stderr "no parameter 'nothing'"
	expect_status 1 xrayctl on "$pid" --args 'probe(nothing)'
	expect_no_match "/proc/$pid/maps" libxraypreload
	finish_target
}
check a_running_process_is_checked_before_it_is_attached_to

a_forked_child_goes_on_capturing() {
	cat >forks.c <<-'EOF'
		#include <sys/wait.h>
		#include <unistd.h>
		__attribute__((noinline)) int first(const char *s) { return *(volatile const char *)s; }
		int main(void) { char text[] = "p"; if (fork()) wait(0); else *text = 'c'; return !first(text); }
	EOF
	build_with "$CLANG" forks.c
	xrayctl record --args first -- ./forks
	expect_eq "$(xrayctl calls --json first "$OUT" | query '[.calls[] | .args.s, .result] | tojson')" '["c",99,"p",112]'
}
check a_forked_child_goes_on_capturing

a_tail_call_has_no_result() {
	cat >tail.c <<-'EOF'
		__attribute__((noinline)) int inner(int x) { return x + 1; }
		__attribute__((noinline, xray_log_args(1))) int outer(int x, int y) { return inner(x * y); }
		int main(int argc, char **argv) { return outer(argc + 1, argc + 2) - 7; }
	EOF
	build_with "$1" tail.c
	xrayctl record --args outer --args inner -- ./tail
	expect_values outer 'x=2, y=3 -> unavailable'
	expect_values inner 'x=6 -> 7'
	xrayctl fdr-dump --verify "$(trace_files)" >/dev/null
}
check a_tail_call_has_no_result "${CLANGS[-1]}"

# Two threads and a signal handler capture while `on` changes the plan, and the buffer overflows.
values_stay_with_their_calls() {
	local args

	cat >busy.c <<-'EOF'
		#include <pthread.h>
		#include <signal.h>
		#include <stdio.h>
		#include <unistd.h>
		static volatile long sink;
		__attribute__((noinline)) long twice(long x, long minus, const long *p) { sink = minus + *p; return 2 * x; }
		static void call(long x) { sink = twice(x, -x, &x); }
		static void handler(int number) { call(number); }
		static void *spin(void *unused) { for (long x = 0;; x++) { call(x); if (x % 50 == 0) usleep(200); } }
		int main(void) {
			pthread_t thread;
			signal(SIGALRM, handler);
			ualarm(500, 500);
			for (int i = 0; i < 2; i++) pthread_create(&thread, 0, spin, 0);
			while (getchar() != EOF) { puts("ready"); fflush(stdout); }
			_exit(0);
		}
	EOF
	build_with "$CLANG" busy.c
	XRAYD_OPTIONS+=' buffer=128K when_full=overwrite' start traced ./busy
	ask
	for args in 'twice(x, minus)' 'twice(*p, x)' 'twice(minus, x)' 'twice(x, *p, minus)'; do
		xrayctl on "$pid" --only twice --args "$args"
	done
	finish
	collected
	xrayctl calls --json -n 20000 twice --where 'x=*' "$OUT" >calls.json
	expect "$(query '[.calls[] | select(.result and .args.x)] | length' <calls.json) > 10"
	# A call that began before a switch or a loss can have a result, and then has no argument at all.
	expect_eq "$(query '[.calls[].args | select(.x == null)[] | values] | length' <calls.json)" 0
	# shellcheck disable=SC2016 # $x is a variable of jq
	expect_eq "$(query '[.calls[] | (.args.x | values) as $x |
		select((.result // 2 * $x) != 2 * $x or (.args.minus // -$x) + $x != 0 or (.args["*p"] // $x) != $x)] |
		length' <calls.json)" 0
}
check values_stay_with_their_calls

a_dropped_call_drops_its_values() {
	build_with "$CLANG" values.c
	xrayctl record --min-duration 250ms --args nap --args text -- ./values
	expect_values nap ms=300
	expect_no_match "$(trace_files)" before
}
check a_dropped_call_drops_its_values

each_part_describes_its_values() {
	build_scripted_tracee -g
	XRAYD_OPTIONS='mode=flight args=nap' start traced ./scripted_tracee
	ask nap 1
	xrayctl flush "$pid"
	ask nap 2
	finish
	collected
	OUT=$(trace_files | sed -n 2p) expect_values nap duration_ms=2
}
check each_part_describes_its_values

a_seccomp_filter_stops_pointers_from_being_followed() {
	build_with "$CLANG" values.c
	grep -qx 'Seccomp:.0' /proc/self/status || skip "the test itself has a seccomp filter"
	XRAYD_OPTIONS='' xrayctl record --args text --args 'run(id, job->path)' -- ./values kill
	expect_values run 'id=7, job->path=unavailable' 'id=8, job->path=null'
	expect_eq "$(xrayctl calls --json text "$OUT" | query '.calls[0].args.s')" before
	expect_match <(info '.warnings[]') 'seccomp filter.*follow_pointers=always'
}
check a_seccomp_filter_stops_pointers_from_being_followed

follow_pointers_overrides_that() {
	build_with "$CLANG" values.c
	xrayctl record --follow-pointers "$1" --args 'run(job->path)' -- ./values allow
	expect_values run "job->path=$2" 'job->path=null'
	expect_eq "$(info '.warnings | length')" 0
}
check follow_pointers_overrides_that always '"/a"'
check follow_pointers_overrides_that never unavailable

capturing_leaves_the_program_as_it_was() {
	build "$1" -g "${@:2}"
	./"${1%.*}" >plain
	xrayctl record --args '*' -- ./"${1%.*}" >captured
	cmp plain captured
	expect "$(info .events) > 0"
}
for program in registers.c fp_values.c tail_calls.c tail_conditions.c errno_kept.c small_altstack.c exceptions.cpp; do
	check capturing_leaves_the_program_as_it_was "$program"
done

a_compilers_copy_of_the_function_is_captured_too() {
	if [[ $1 == gcc ]]; then
		build_gcc cloned.c -g -O3
	else
		CLANG=$1 build cloned.c -g -fno-unroll-loops -mllvm -force-specialization
	fi
	expect_match <(nm cloned) ' pick$'
	xrayctl record --args 'pick(index)' -- ./cloned
	xrayctl calls --json 'pick*' "$OUT" >calls.json
	expect_match <(query '.calls[0].name' <calls.json) '^pick\.(specialized|constprop)'
	expect_eq "$(query '[.calls[].args | to_entries[] | "\(.key)=\(.value)"] | join(" ")' <calls.json)" "$2"
}
# clang has removed a parameter, so the place of the other is not certain.
check a_compilers_copy_of_the_function_is_captured_too clang-19 'index=null index=null index=null'
check a_compilers_copy_of_the_function_is_captured_too gcc 'index=0 index=1 index=2'
