#!/usr/bin/env bash
# The library can redirect an object's imports, however the object was linked.
. "$(dirname "$0")/../lib.sh"

imports_are_redirected_with() {
	local loader=$SOURCE_DIR/src/preload/loader

	[[ $* != *lld* ]] || need ld.lld
	[[ $* != *mold* ]] || need mold
	need "$CLANG"
	"$CLANG" -D_GNU_SOURCE -I"$SOURCE_DIR/src" -o redirects "$@" "$SOURCE_DIR/tests/programs/redirects.c" \
		"$loader"/{imports.c,image.c,"$CPU/thunks.S"} "$SOURCE_DIR/src/patcher/$CPU/sled.c"
	./redirects
}
check imports_are_redirected_with -Wl,-z,lazy
check imports_are_redirected_with -Wl,-z,lazy,-z,noseparate-code -fno-pie -no-pie "$LANDING_PADS"
check imports_are_redirected_with -Wl,-z,now,-z,relro -fuse-ld=lld
check imports_are_redirected_with -Wl,-z,relro -fno-plt
check imports_are_redirected_with -Wl,-z,lazy -fuse-ld=mold

# Each linker's PLT has its own way to tell the dynamic linker which slot to bind.
every_stub_reaches_a_lazily_bound_function_with() {
	need "ld.$1"
	cat >lazy.c <<-'END'
		#include <dlfcn.h>
		#include <setjmp.h>
		int main(void)
		{
			void *library = dlopen("libm.so.6", RTLD_LAZY);
			jmp_buf place;

			if (!setjmp(place))
				longjmp(place, 1);
			return dlsym(library, "cos") && dlclose(library) == 0 ? 7 : 1;
		}
	END
	build lazy.c -fuse-ld="$1" -Wl,-z,lazy
	expect_status 7 traced ./lazy
	expect_calls main 1
}
for linker in bfd gold lld mold; do
	check every_stub_reaches_a_lazily_bound_function_with $linker
done
