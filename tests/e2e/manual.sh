#!/usr/bin/env bash
# Every --help agrees with the man pages, in both directions.
. "$(dirname "$0")/../lib.sh"

man=$SOURCE_DIR/man

# page_text PAGE...: without font changes and escaped hyphens.
page_text() {
	sed 's/\\f[BIRP]//g; s/\\-/-/g; s/\\[%&]//g' "$@"
}

# What a page defines, as opposed to what it mentions: its headings and the tags of its lists.
page_tags() {
	page_text "$@" | awk 'tag || /^\.S[HS]/ { print } { tag = /^\.T[PQ]/ }'
}

long_flags() {
	grep -oP -- '(?<![\w-])--[a-z0-9][\w-]*\w' | sort -u || true
}

# The flags that a --help lists, as opposed to those that its descriptions mention.
help_flags() {
	"$@" --help | grep -oP '^\s+-[^\s,]+(, -[^\s,]+)*' | long_flags
}

commands() {
	xrayctl --help | grep -oP '^  \K[a-z][\w-]*'
}

# expect_subset FILE FILE: the sorted lines of the first are all in the second.
expect_subset() {
	[[ -s $1 ]] || fail "$1 is empty"
	comm -23 "$1" "$2" >missing
	[[ ! -s missing ]] || fail "these are in $1 but not in $2:"$'\n'"$(<missing)"
}

xrayd_agrees_with_its_page() {
	help_flags xrayd >help
	page_text "$man/xrayd.8" | long_flags >mentioned
	page_tags "$man/xrayd.8" | long_flags >defined
	expect_subset help mentioned
	expect_subset defined help
}
check xrayd_agrees_with_its_page

xrayctl_agrees_with_its_pages() {
	local command

	commands | sort >commands.help
	page_tags "$man"/xrayctl*.1 | grep -oP '[a-z][\w-]*' | sort -u >commands.defined
	expect_subset commands.help commands.defined
	page_text "$man"/xrayctl*.1 | long_flags >mentioned
	for command in $(commands); do
		help_flags xrayctl "$command" >"$command.flags"
		expect_subset "$command.flags" mentioned
	done
	help_flags xrayctl | sort -u - ./*.flags >help
	page_tags "$man"/xrayctl*.1 | long_flags >defined
	expect_subset defined help
}
check xrayctl_agrees_with_its_pages

every_option_is_in_the_librarys_page_and_a_flag_of_record() {
	build_scripted_tracee
	XRAYD_OPTIONS=help=1 play 'alpha 1'
	grep -oP '^xrayd:\s+\K[a-z_]+(?==)' stderr | sort -u >keys
	page_tags "$man"/libxraypreload.7 | grep -oP '[a-z_]+' | sort -u >defined
	expect_subset keys defined
	grep -vxE 'help|collector' keys | tr _ - | sed 's/^/--/' | sort >flags
	help_flags xrayctl record >help
	expect_subset flags help
}
check every_option_is_in_the_librarys_page_and_a_flag_of_record

every_page_is_installed() {
	local page

	for page in "$man"/*.[1-8]; do
		expect_match "$BUILD_DIR/Makefile" "man/${page##*/}"
	done
	[[ -v page ]]
}
check every_page_is_installed
