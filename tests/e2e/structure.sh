#!/usr/bin/env bash
# scripts/check-structure, on a small tree that is clean until a case spoils it.
. "$(dirname "$0")/../lib.sh"

make_tree() {
	mkdir -p docs include src/{base,middle/x86_64,side,top}
	cat >docs/architecture.md <<-'EOF'
		| Folder in `src` | Its job | May use |
		|---|---|---|
		| `base` | The bottom | |
		| `side` | Lends one header | |
		| `middle` | Between | `base`, `side/lent.h` |
		| `top` | The top | `middle` |

		| Another table | | |
		|---|---|---|
		| `top` | Is not about folders | `side` |
	EOF
	touch src/side/{lent,kept}.h src/base/b.h
	printf '%s\n' '#include <stdio.h>' 'struct point {' '};' '/* Not a second struct point { }. */' >src/base/a.h
	echo '#include "base/a.h"' >src/base/b.c
	echo '#include "side/lent.h"' >src/middle/m.h
	printf '#include "%s"\n' middle/m.h base/a.h >src/middle/x86_64/m.c
	printf '#include "%s"\n' middle/m.h base/a.h side/lent.h >src/top/t.h
	expect_status 0 "$SOURCE_DIR/scripts/check-structure" .
	expect_empty stdout
}

# finds FILE LINE REGEX: once the file has the line, the check fails with that finding.
finds() {
	make_tree
	mkdir -p "${1%/*}"
	echo "$2" >>"$1"
	expect_status 1 "$SOURCE_DIR/scripts/check-structure" .
	expect_match stdout "$3"
}
check finds src/base/b.c '#include "top/t.h"' '^src/base/b.c:2: base may not use top/t.h'
check finds src/base/b.c '#  include <top/t.h>' 'base may not use top/t.h'
check finds src/base/b.c '#include "../top/t.h"' 'base may not use top/t.h'
check finds src/top/t.h '#include "side/kept.h"' 'top may not use side/kept.h'
check finds src/new/n.c '' '^src/new/n.c: its folder is not in the table'
check finds src/side/lent.h '#include "middle/m.h"' 'cycle between files:.* side/lent.h'
check finds src/base/a.c '#include "base/b.h"' 'cycle between modules:.* base/b'
check finds src/top/t.c 'static const struct point {' 'tag point .*: src/base/a.h src/top/t.c$'
check finds include/api.h 'enum point { X };' 'tag point '

the_table_itself_is_checked() {
	make_tree
	sed -i '/The bottom/s/| |$/| top, gone |/' docs/architecture.md
	expect_status 1 "$SOURCE_DIR/scripts/check-structure" .
	expect_match stdout 'cycle through base'
	expect_match stdout 'gone is no folder'
	echo 'No table.' >docs/architecture.md
	expect_status 1 "$SOURCE_DIR/scripts/check-structure" .
}
check the_table_itself_is_checked
