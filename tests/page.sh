# shellcheck shell=bash
# For scripts that use an HTML page in a browser. Source it after tests/lib.sh.
# scripts/consumers installs axe, and XR_CONSUMERS says where.
export NODE_PATH=${XR_CONSUMERS:-$BUILD_DIR/consumers}/npm/node_modules

need_axe() {
	need node chromium
	[[ -d $NODE_PATH/axe-core ]] || skip "axe is not installed"
}

# use_page SCRIPT ARGUMENT...: runs that script of tests/consumers/page.
use_page() {
	node "$SOURCE_DIR/tests/consumers/page/$1.js" "${@:2}"
}

# page_data FILE: the page's JSON.
page_data() {
	sed -n 's/.*id="data">\([^<]*\).*/\1/p' "$1" | base64 -d | gunzip
}
