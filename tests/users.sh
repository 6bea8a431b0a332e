# shellcheck shell=bash
# shellcheck disable=SC2034 # the tests read the variables that are set here
# For cases that run programs as other users, which needs root. It follows lib.sh.

alice=61001
bob=61002

# Copies the programs to where every user can run them, and opens the directories as /tmp is open.
open_to_all() {
	need_root
	build_scripted_tracee
	mkdir -p prefix/{bin,lib}
	cp "$(command -v xrayd)" "$(command -v xrayctl)" "$(command -v traced)" prefix/bin
	cp "$PRELOAD" prefix/lib
	PATH=$PWD/prefix/bin:/usr/bin:/bin PRELOAD=$PWD/prefix/lib/libxraypreload.so
	chmod -R a+rX ..
	chmod 1777 . "$XRAYD_DIR"
	as_alice=(setpriv --reuid "$alice" --regid "$alice" --clear-groups)
	as_bob=(setpriv --reuid "$bob" --regid "$bob" --clear-groups)
	"${as_alice[@]}" test -x "$PWD/scripted_tracee" || skip "cannot become another user here"
}
