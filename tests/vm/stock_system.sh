#!/usr/bin/env bash
# The cases of e2e/stock_system.sh, on a stock kernel and under Yama.
. "$(dirname "$0")/guest.sh"

set_ptrace_scope 1
. "$(dirname "$0")/../e2e/stock_system.sh"
