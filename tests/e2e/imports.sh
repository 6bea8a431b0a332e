#!/usr/bin/env bash
# The library can redirect an object's imports, however the object was linked.
. "$(dirname "$0")/../lib.sh"

imports_are_redirected_with() {
	local loader=$SOURCE_DIR/src/preload/loader

	[[ $* != *lld* ]] || need ld.lld
	need "$CLANG"
	"$CLANG" -D_GNU_SOURCE -I"$SOURCE_DIR/src" -o redirects "$@" "$SOURCE_DIR/tests/programs/redirects.c" \
		"$loader"/{imports.c,image.c,x86_64/thunks.S}
	./redirects
}
check imports_are_redirected_with -Wl,-z,lazy
check imports_are_redirected_with -Wl,-z,lazy,-z,noseparate-code -fno-pie -no-pie -fcf-protection=full
check imports_are_redirected_with -Wl,-z,now,-z,relro -fuse-ld=lld
check imports_are_redirected_with -Wl,-z,relro -fno-plt
