#!/usr/bin/env bash
# The cases of e2e/stock_system.sh, on a stock kernel and under Yama.
. "$(dirname "$0")/guest.sh"

[[ -v XR_CASE ]] || set_ptrace_scope 1 # once, before a case enters a user namespace
. "$(dirname "$0")/../e2e/stock_system.sh"
