#!/usr/bin/env bash
# Which functions are told apart, what they are called, and how a user chooses them: xrayd-names(7).
. "$(dirname "$0")/../lib.sh"
. "$(dirname "$0")/../page.sh"

# record [FLAG...] -- COMMAND...: into an empty $OUT, with the messages in the file stderr.
record() {
	rm -rf "$OUT"
	expect_status 0 xrayctl record "$@"
}

# rows [FLAG...]: "LABEL=CALLS" for each function but main, sorted and on one line.
rows() {
	xrayctl report --json "$@" "$OUT" |
		query '[.functions[] | select(.name != "main") | "\(.label)=\(.calls)"] | sort | join("; ")'
}

# chooses PATTERN ROWS: when reading the trace in ./all, and when recording ./app.
chooses() {
	expect_eq "$(OUT=all rows --function "$1")" "$2"
	record --only "$1" -- ./app
	expect_eq "$(rows | sed 's/ \[[^]]*\]//g')" "$(sed -E 's/ \[[^]]*\]//g' <<<"$2")"
}

# static_flush FILE CALLER COUNT: CALLER calls the file's own static flush() COUNT times.
static_flush() {
	mkdir -p "$(dirname "$1")"
	cat >"$1" <<-EOF
		static volatile int n;
		__attribute__((noinline)) static void flush(void) { n += $3; }
		__attribute__((xray_never_instrument)) void $2(void) { for (int i = 0; i < $3; i++) flush(); }
	EOF
}

two_flushes() {
	static_flush "$1" first 3
	static_flush "$2" second 100
	echo 'void first(void), second(void); int main(void) { first(); second(); }' >app.c
}

static_functions_are_told_apart_by_file() {
	two_flushes disk.c cache.c
	build app.c disk.c cache.c
	record -o all -- ./app
	expect_eq "$(OUT=all rows)" 'flush [cache.c]=100; flush [disk.c]=3'
	expect_eq "$(TRACE=all report '.functions[] | select(.calls == 3) | "\(.name) \(.file) \(.module)"')" \
		'flush disk.c app'
	chooses flush 'flush [cache.c]=100; flush [disk.c]=3'
	chooses 'flush [disk.c]' 'flush [disk.c]=3'
	expect_match <(xrayctl tree all) 'flush \[disk.c\]  x 3'
	expect_match <(xrayctl slowest 'flush [cache.c]' all) 'flush \[cache.c\]'
	expect_match <(xrayctl export -f folded all) '^main;flush \[disk.c\] '
	expect_match <(xrayctl export -f html all | page_data -) 'flush \[disk.c\]'
	expect_match <(xrayctl export -f csv all) 'flush \[disk.c\]'
}
check static_functions_are_told_apart_by_file

files_of_one_name_are_told_apart_by_address() {
	local address

	two_flushes a/io.c b/io.c
	build app.c a/io.c b/io.c
	record -o all -- ./app
	address=$(nm -n app | awk '$3 == "flush" && !n++ { sub(/^0*/, "0x", $1); print $1 }')
	expect_match <(OUT=all rows) '^flush \[0x[0-9a-f]+\]=3; flush \[0x[0-9a-f]+\]=100$'
	chooses "flush [$address]" "flush [$address]=3"
}
check files_of_one_name_are_told_apart_by_address

libraries_are_told_apart() {
	two_flushes a/io.c b/io.c
	build a/io.c -fPIC -shared -o libone.so
	build b/io.c -fPIC -shared -o libtwo.so
	build app.c ./libone.so ./libtwo.so
	record -o all -- ./app
	chooses 'flush [libtwo.so]' 'flush [libtwo.so]=100'
	mv libone.so a/libio.so
	mv libtwo.so b/libio.so
	build app.c a/libio.so b/libio.so
	record -- ./app
	expect_eq "$(rows)" "flush [$PWD/b/libio.so]=100; flush [libio.so]=3"
}
check libraries_are_told_apart

processes_and_builds_share_a_row() {
	local side

	two_flushes disk.c cache.c
	mkdir old new
	build app.c disk.c cache.c "-Wl,--build-id=$1" -o old/app
	build app.c cache.c disk.c "-Wl,--build-id=$1" -O1 -o new/app
	record -- sh -c 'old/app; old/app; new/app'
	expect_eq "$(rows)" 'flush [cache.c]=300; flush [disk.c]=9'
	cp new/app renamed
	record -o before -- old/app
	record -o after -- ./renamed
	xrayctl report --json before >baseline.json
	for side in before baseline.json; do
		expect_eq "$(xrayctl diff --json --metric calls "$side" after |
			query '[.functions[] | "\(.name) \(.place) \(.before) \(.after)"] | sort | join("; ")')" \
			'flush cache.c 100 100; flush disk.c 3 3; main null 1 1'
	done
	xrayctl diff --fail-if 'flush [disk.c]:calls+1%' before after
}
check processes_and_builds_share_a_row sha1
check processes_and_builds_share_a_row none

copies_of_constructors_and_destructors_are_told_apart() {
	cat >app.cpp <<-'EOF'
		#define KEPT __attribute__((noinline))
		#define HIDDEN __attribute__((xray_never_instrument))
		volatile int n;
		struct Socket { KEPT virtual ~Socket() { n = n + 1; } };
		struct Base { int field; };
		struct Middle : virtual Base { KEPT Middle() { n = n + 1; } };
		struct Leaf : Middle { HIDDEN Leaf() {} };
		int main() {
			for (int i = 0; i < 5; i++) { Socket *volatile s = new Socket; delete s; }
			Middle a, b;
			Leaf c;
		}
	EOF
	build app.cpp
	record -o all -- ./app
	chooses Socket::~Socket 'Socket::~Socket() [deleting]=5; Socket::~Socket()=5'
	chooses '~Socket [deleting]' 'Socket::~Socket() [deleting]=5'
	chooses Middle::Middle 'Middle::Middle() [base]=1; Middle::Middle() [complete]=2'
	expect_eq "$(xrayctl diff --json --metric calls all all | query '[.functions[].after] | max')" 5
}
check copies_of_constructors_and_destructors_are_told_apart

folded_functions_answer_to_each_name() {
	need ld.lld
	cat >app.c <<-'EOF'
		volatile int n;
		__attribute__((noinline)) void hit(int i) { n += i; }
		__attribute__((noinline)) void miss(int i) { n += i; }
		int main(int argc, char **argv) { for (int i = 0; i < 12; i++) hit(i); if (argc > 5) miss(1); }
	EOF
	build app.c -ffunction-sections -fuse-ld=lld -Wl,--icf=all
	record -o all -- ./app
	expect_eq "$(TRACE=all fact miss 'aliases[]')" hit
	for name in hit miss 'miss [also hit]'; do
		chooses "$name" 'miss [also hit]=12'
	done
}
check folded_functions_answer_to_each_name

suffixes_do_not_hide_a_function() {
	cat >app.c <<-'EOF'
		volatile int n;
		#define AS(f, symbol) static void f(void) __asm__(symbol); __attribute__((noinline)) static void f(void) { n += __LINE__; }
		AS(a, "checksum.llvm.1234")
		AS(b, "parse.constprop.0")
		AS(c, "parse.isra.0")
		AS(d, "scan")
		AS(e, "scan.part.0")
		AS(f, "_ZL4sendi.llvm.77")
		int main(void) { a(); b(); c(); d(); e(); f(); }
	EOF
	build app.c
	record -o all -- ./app
	chooses checksum checksum=1
	chooses 'checksum.llvm.*' checksum=1
	chooses parse 'parse.constprop.0=1; parse.isra.0=1'
	chooses scan scan=1
	chooses 'send(int)' 'send(int)=1'
}
check suffixes_do_not_hide_a_function

an_ifunc_has_a_name() {
	need gcc
	cat >app.c <<-'EOF'
		static volatile int sum;
		__attribute__((target_clones("avx2", "default"))) void mix(int n) { sum += n; }
		int main(void) { for (int i = 0; i < 33; i++) mix(i); }
	EOF
	gcc -O2 -finstrument-functions "$@" app.c -o app
	record --only mix -- ./app
	expect_eq "$(rows)" mix=33
}
check an_ifunc_has_a_name -pie
check an_ifunc_has_a_name -no-pie -fno-pie -fcf-protection -Wl,-z,ibtplt

build_store() {
	cat >app.cpp <<-'EOF'
		#include <unistd.h>
		#define KEPT __attribute__((noinline))
		volatile int n;
		template <class...> struct many_arguments {};
		namespace store {
		struct Table { KEPT void put(int) { n = 1; } KEPT void put(const char *) { n = 2; } KEPT int size() const { return n; } };
		struct Log { KEPT void put(int) { n = 3; } KEPT void sync() { usleep(20000); n = 0; } };
		template <class T> struct Cache { KEPT void get(T *) { n = sizeof(T); } };
		KEPT void open() { n = 4; }
		static void tiny() { n = 5; }
		KEPT void idle() { n = 6; }
		KEPT __attribute__((xray_never_instrument)) void bare() { n = 7; }
		}
		KEPT void open() { n = 8; }
		int main(int argc, char **) {
			using namespace store;
			Table table; Log log;
			table.put(1); table.put(""); table.put(""); log.put(1); log.sync(); table.size();
			Cache<int>().get(nullptr);
			Cache<many_arguments<many_arguments<long, long, long, long>, unsigned long>>().get(nullptr);
			store::open(); ::open(); tiny(); bare();
			if (argc > 5) idle();
		}
	EOF
	build app.cpp -g
	record -o all -- ./app
}

a_name_may_lack_its_scope_and_its_template_arguments() {
	build_store
	chooses 'store::Table::put(int)' 'store::Table::put(int)=1'
	chooses Table::put 'store::Table::put(char const*)=2; store::Table::put(int)=1'
	chooses 'Table::put(char const*)' 'store::Table::put(char const*)=2'
	chooses 'size()' 'store::Table::size() const=1'
	chooses 'Log::*' 'store::Log::put(int)=1; store::Log::sync()=1'
	chooses 'Cache<int>::get' 'store::Cache<int>::get(int*)=1'
	chooses open 'open()=1'
	expect_eq "$(xrayctl report --json --function Cache::get all | query '.functions | length')" 2
}
check a_name_may_lack_its_scope_and_its_template_arguments

every_flag_takes_such_a_name() {
	build_store
	expect_status 0 xrayctl slowest Log::sync all
	expect_match stderr "taking 'Log::sync' to mean store::Log::sync"
	expect_match <(xrayctl tree --around sync all) 'store::Log::sync'
	expect_eq "$(OUT=all rows --under sync)" 'store::Log::sync()=1'
	expect_eq "$(OUT=all rows --function 'Log::*' --skip Log::put)" 'store::Log::sync()=1'
	xrayctl diff --fail-if Log::sync:calls+1% all all
	record --only 'Log::*' --skip Log::put -- ./app
	expect_eq "$(rows)" 'store::Log::sync()=1'
	rm -r "$OUT"
	XRAYD_OPTIONS=trigger=sync@10ms traced ./app
	expect_match <(xrayctl info "$OUT") 'store::Log::sync\(\)'
}
check every_flag_takes_such_a_name

an_ambiguous_name_lists_the_candidates() {
	local candidates='could be store::Log::put, store::Table::put$'

	build_store
	expect_status 1 xrayctl report --function put all
	expect_match stderr "$candidates"
	expect_status 1 xrayctl slowest put all
	expect_match stderr "$candidates"
	expect_status 1 xrayctl diff --fail-if put:10% all all
	expect_match stderr "$candidates"
	record --only put --only sync -- ./app
	expect_match stderr "$candidates"
	expect_eq "$(rows)" 'store::Log::sync()=1'
}
check an_ambiguous_name_lists_the_candidates

a_miss_says_why() {
	local miss

	build_store
	for miss in 'tiny:store::tiny was inlined' 'bare:store::bare has no sled' \
		'usleep:usleep is in a library that has no sleds'; do
		expect_status 1 xrayctl report --function "${miss%%:*}" all
		expect_match stderr "${miss#*:}"
	done
	expect_status 1 xrayctl slowest idle all
	expect_match stderr 'store::idle was not called while it was traced$'
	record --only bare --only sync -- ./app
	expect_match stderr 'store::bare has no sled'
}
check a_miss_says_why

a_name_from_a_narrow_terminal_can_be_pasted() {
	local columns name

	need script
	build_store
	for columns in 80 100; do
		NO_COLOR=1 script -qec "stty cols $columns; xrayctl report all" /dev/null | tr -d '\r' >screen
		expect_match screen ' store::Cache<.*\.\.\..*>::get\(|\.\.\..*::get\(\.\.\.\)$'
		awk 'NR == 1 { at = index($0, "function") } NF == 0 { exit } NR > 1 { print substr($0, at) }' \
			screen >shown
		while read -r name; do
			expect "$(xrayctl report --json --function "$name" all | query .calls) > 0"
		done <shown
	done
}
check a_name_from_a_narrow_terminal_can_be_pasted

a_whole_name_in_a_library_wins() {
	local before

	cat >app.cpp <<-'EOF'
		#include <dlfcn.h>
		#include <stdio.h>
		volatile int n;
		struct Cache { __attribute__((noinline)) static void init() { n = 1; } };
		int main() {
			Cache::init();
			((void (*)())dlsym(dlopen("./libinit.so", RTLD_NOW), "init"))();
			while (getchar() == '\n') { Cache::init(); puts("done"); fflush(stdout); }
		}
	EOF
	echo 'volatile int m; void init(void) { m = 1; }' >init.c
	build init.c -fPIC -shared -o libinit.so
	build app.cpp -Wl,--no-as-needed ./libinit.so
	record --only init -- ./app
	expect_eq "$(rows)" init=1

	build app.cpp
	rm -r "$OUT"
	XRAYD_OPTIONS=only=init start traced ./app
	ask ''
	wait_for prints 1 status_of "$pid" .patched
	xrayctl flush "$pid"
	before=$(rows)
	ask ''
	finish
	collected
	expect_eq "$(rows)" "$before"
	expect_calls init 1
}
check a_whole_name_in_a_library_wins

current_cxx_is_demangled() {
	cat >app.cpp <<-'EOF'
		volatile int n;
		template <class T> concept small = sizeof(T) <= 4;
		template <small T> __attribute__((noinline)) void add(T) { n = 1; }
		template <class T> requires(sizeof(T) == 8) __attribute__((noinline)) void scale(T) { n = 2; }
		int main() { add(1); scale(1.5); }
	EOF
	CLANG=clang-19 build app.cpp -std=c++20
	record -o all -- ./app
	chooses add 'void add<int>(int)=1'
	expect_match <(OUT=all rows --function scale) '^void scale<double>\(.*=1$'
}
check current_cxx_is_demangled

# build_scanner [FLAG...]: ./app calls scan() in ./libscan.so, and that a static function 17 times.
build_scanner() {
	cat >scan.c <<-'EOF'
		static volatile int n;
		__attribute__((noinline)) static void scan_row(void) { n++; }
		void scan(void) { for (int i = 0; i < 17; i++) scan_row(); }
	EOF
	echo 'void scan(void); int main(void) { scan(); return 0; }' >app.c
	build scan.c -g -fPIC -shared -o libscan.so "$@"
	build app.c ./libscan.so
	mkdir kept
	cp libscan.so kept
	objcopy --only-keep-debug libscan.so kept/libscan.so.debug
	objcopy --strip-all --add-gnu-debuglink=kept/libscan.so.debug libscan.so
}

a_debug_file_is_found_by_its_link() {
	build_scanner "-Wl,--build-id=$1"
	mkdir .debug
	cp kept/libscan.so.debug .debug
	record -- ./app
	expect_eq "$(rows)" 'scan=1; scan_row=17'
	sed -i s/scan_row/other_fn/ scan.c
	build scan.c -g -fPIC -shared "-Wl,--build-id=$1" -o .debug/libscan.so.debug
	record -- ./app
	expect_match <(rows) '^libscan.so\+0x[0-9a-f]+=17; scan=1$'
}
check a_debug_file_is_found_by_its_link sha1
check a_debug_file_is_found_by_its_link none

a_library_is_named_when_the_trace_is_read() {
	local named='scan=1; scan_row=17'

	build_scanner -Wl,--build-id=0x12345678
	record -- ./app
	expect_no_match <(rows) scan_row
	expect_eq "$(rows -m kept/libscan.so)" "$named"
	expect_eq "$(rows --debug-file kept/libscan.so.debug --function 'scan*')" "$named"
	expect_eq "$(rows --debug-file kept)" "$named"
	mkdir -p tree/.build-id/12
	cp kept/libscan.so.debug tree/.build-id/12/345678.debug
	expect_eq "$(rows --debug-file tree)" "$named"

	build scan.c -fPIC -shared -Wl,--build-id=0x87654321 -o kept/libscan.so
	expect_status 1 xrayctl report -m kept/libscan.so "$OUT"
	expect_match stderr "has the build id '87654321'"
	expect_status 0 xrayctl report --debug-file kept/libscan.so "$OUT"
	expect_match stderr 'kept/libscan.so named no function'
	expect_no_match stdout scan_row
	expect_status 1 xrayctl report --debug-file scan.c "$OUT"
	expect_match stderr 'scan.c is not a 64-bit'

	cp kept/libscan.so.debug .
	expect_eq "$(rows)" "$named"
}
check a_library_is_named_when_the_trace_is_read

a_linker_map_names_a_stripped_program() {
	need "ld.$1"
	cat >app.cpp <<-'EOF'
		volatile int n;
		namespace a {
		__attribute__((noinline)) static void local(int) { n = 1; }
		template <class T> __attribute__((noinline)) T same(T x) { n = 2; return x; }
		}
		int main() { a::local(n); a::same(n); }
	EOF
	build app.cpp -ffunction-sections "-fuse-ld=$1" -Wl,-Map=app.map,--strip-all
	record -- ./app
	sed 's/$/\r/' app.map >windows.map
	expect_eq "$(rows -m app --linker-map windows.map)" 'a::local(int)=1; int a::same<int>(int)=1'
	expect_eq "$(rows -m app --linker-map app.map --function same)" 'int a::same<int>(int)=1'
	build app.cpp -O0 "-fuse-ld=$1" -Wl,-Map=other.map -o other
	expect_status 1 xrayctl report -m app --linker-map other.map "$OUT"
	expect_match stderr 'another link'
}
check a_linker_map_names_a_stripped_program lld
check a_linker_map_names_a_stripped_program bfd
check a_linker_map_names_a_stripped_program gold

# ./app replaces its library when it reads a line, as an upgrade does. Then a child calls scan().
build_upgrader() {
	build_scanner -Wl,--build-id
	cp kept/libscan.so .
	build scan.c -O1 -Dscan_row=other_fn -fPIC -shared -o libscan.new
	cat >app.c <<-'EOF'
		#include <stdio.h>
		#include <sys/wait.h>
		#include <unistd.h>
		void scan(void);
		int main(void) {
			if (getchar() == EOF || rename("libscan.new", "libscan.so")) return 1;
			if (fork()) return wait(NULL) < 0;
			for (; puts("ready") && !fflush(stdout) && getchar() != EOF;) scan();
		}
	EOF
	build app.c ./libscan.so
}

a_replaced_library_is_borrowed_from_the_collector_of_the_parent() {
	build_upgrader
	start traced ./app
	xrayctl flush "$pid"
	ask ''
	ask ''
	finish
	collected
	expect_eq "$(rows)" 'scan=1; scan_row=17'
}
check a_replaced_library_is_borrowed_from_the_collector_of_the_parent

a_replaced_library_is_read_from_memory() {
	local without_rights=()

	((EUID != 0)) || without_rights=(setpriv --bounding-set -all --inh-caps -all)
	build_upgrader
	XRAYD_OPTIONS='collector=none start=off' start "${without_rights[@]}" traced ./app
	ask ''
	ask ''
	"${without_rights[@]}" xrayd --out "$OUT" 2>xrayd.log {to_program}>&- &
	xrayd_pid=$!
	wait_for grep -q '^xrayd: ready' xrayd.log
	wait_for xrayctl on "$(children "$pid")"
	ask ''
	finish
	collected
	expect_match <(rows) '^libscan.so\+0x[0-9a-f]+=17; scan=1$'
	expect_match <(xrayctl info "$OUT") 'its static functions have no names'
	expect_eq "$(rows --debug-file kept)" 'scan=1; scan_row=17'
}
check a_replaced_library_is_read_from_memory

functions_of_a_lost_library_stay_apart() {
	build_scanner -Wl,--build-id
	XRAYD_OPTIONS=collector=none traced ./app
	rm libscan.so
	start_xrayd
	collected
	expect_eq "$(rows)" 'libscan.so#1=1; libscan.so#2=17'
	expect_eq "$(rows --debug-file kept)" 'scan=1; scan_row=17'
}
check functions_of_a_lost_library_stay_apart

# The gaps between the three segments are not mapped.
build_scattered() {
	cat >app.c <<-'EOF'
		#include <stdio.h>
		static volatile int n;
		__attribute__((noinline, section("near"))) void forward(void) { n++; }
		__attribute__((noinline, section("far"))) void drop(void) { n += 3; }
		__attribute__((noinline)) void account(void) { n += 2; }
		int main(void) {
			while (getchar() != EOF) { forward(); drop(); drop(); account(); puts("done"); fflush(stdout); }
		}
	EOF
	"$@" -Wl,--section-start=near=0x800000,--section-start=far=0x1000ff0
	expect_eq "$(readelf -lW app | grep -c 'LOAD.* R E')" 3
}

every_executable_segment_is_traced() {
	if [[ $1 == sleds ]]; then
		build_scattered build app.c
	else
		need gcc
		build_scattered gcc -O2 -finstrument-functions app.c -o app
	fi
	start traced ./app
	ask ''
	xrayctl off "$pid"
	ask ''
	xrayctl on --skip forward "$pid"
	ask ''
	finish
	collected
	expect_empty program.log
	expect_calls forward 1 drop 4 account 2
}
check every_executable_segment_is_traced sleds
check every_executable_segment_is_traced hooks
