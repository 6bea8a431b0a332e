E2E_TESTS += tests/e2e/api.sh tests/e2e/compilers.sh tests/e2e/events.sh tests/e2e/llvm_api.sh
E2E_TESTS += tests/e2e/gcc.sh
EXTRA_DIST += tests/gcc.sh tests/linked.sh
