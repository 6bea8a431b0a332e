# make check-vm: the cases that change kernel settings, each file in a virtual machine. See guest.sh.
VM_TESTS = tests/vm/yama.sh tests/vm/proc_mem_ptrace.sh tests/vm/proc_mem_never.sh \
	tests/vm/stock_system.sh
E2E_TESTS += tests/e2e/stock_system.sh
EXTRA_DIST += $(VM_TESTS) tests/users.sh tests/vm/boot tests/vm/guest.sh

.PHONY: check-vm
check-vm:
	$(MAKE) check TESTS='$(VM_TESTS)' TEST_SUITE_LOG=vm.log
