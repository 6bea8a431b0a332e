# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read the variables that are set here
# For the tests of programs that speak to the tracer. It follows lib.sh.

INCLUDE=${XR_INCLUDEDIR:-$SOURCE_DIR/include}
EVENT_FLAGS=(-fxray-always-emit-customevents -fxray-always-emit-typedevents)

# build_linked SOURCE [FLAG...]: as build, with this library in place of LLVM's runtime.
build_linked() {
	local no_runtime=-fno-xray-link-deps

	need "$CLANG"
	"$CLANG" $no_runtime -D_GNU_SOURCE -fsyntax-only -x c /dev/null 2>/dev/null || no_runtime=-fnoxray-link-deps
	build "$@" $no_runtime -L"${PRELOAD%/*}" -Wl,-rpath,"${PRELOAD%/*}" -lxraypreload
}

# build_hooked COMPILER SOURCE [FLAG...]: as build, with -finstrument-functions in place of sleds.
build_hooked() {
	local source=$2 name=${2##*/}

	need "$1"
	[[ -e $source ]] || source=$SOURCE_DIR/tests/programs/$source
	compile "$1" -O2 -pthread -D_GNU_SOURCE -Wno-attributes -finstrument-functions -I"$INCLUDE" \
		-o "${name%.*}" "$source" "${@:3}"
}

# llvm_records LOG: as llvm-xray reads it, one "KIND ID [ARGUMENT]" or "KIND [TYPE] DATA" a line,
# without our notes.
llvm_records() {
	need llvm-xray
	llvm-xray convert -f yaml --sort=false "$1" | LC_ALL=C sed -En '/data: ".{1,4}xrayd/d
		s/.*type: ([0-9]+),.*kind: (typed-event).*data: (.*) }$/\2 \1 \3/p
		s/.*kind: (custom-event).*data: (.*) }$/\1 \2/p
		s/.*func-id: ([0-9]+),.*args: \[ (.*) \].*kind: function-([a-z-]+).*/\3 \1 \2/p
		s/.*func-id: ([0-9]+),.*kind: function-([a-z-]+).*/\2 \1/p'
}
