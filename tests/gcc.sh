# shellcheck shell=bash
# shellcheck disable=SC2154 # lib.sh sets $harness_dir
# For the tests and benchmarks of sleds from GCC. It follows lib.sh. GCC=gcc-14 selects the compiler.
GCC=${GCC:-gcc}

# Makes `pkg-config xrayd-gcc` name the installed xrayd-as, or else the one in the build directory.
use_gcc_sleds() {
	need_x86_64
	need "$GCC" pkg-config
	if [[ -v XR_LIBDIR && ! -v XR_SANITIZED ]]; then
		export PKG_CONFIG_PATH=$XR_LIBDIR/pkgconfig
		return
	fi
	export PKG_CONFIG_PATH=$harness_dir
	sed "s|@pkglibexecdir@|$BUILD_DIR|" "$SOURCE_DIR/src/gcc_sleds/xrayd-gcc.specs.in" >"$harness_dir/specs"
	sed "s|^specs=.*|specs=$harness_dir/specs|" "$BUILD_DIR/include/xrayd-gcc.pc" >"$harness_dir/xrayd-gcc.pc"
}

# build_gcc SOURCE [FLAG...]: as build, with GCC.
build_gcc() {
	local source name=${1##*/} compiler=$GCC

	use_gcc_sleds
	find_source "$1"
	[[ $source != *.cpp ]] || compiler=${GCC%gcc*}g++${GCC##*gcc}
	need "$compiler"
	"$compiler" -O2 -pthread -D_GNU_SOURCE -Wno-attributes "$(pkg-config --cflags xrayd-gcc | xargs)" \
		-o "${name%.*}" "$source" "${@:2}"
}
