E2E_TESTS += tests/e2e/llvm_api.sh
EXTRA_DIST += tests/linked.sh
