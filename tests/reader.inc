E2E_TESTS += tests/e2e/llvm_differential.sh
