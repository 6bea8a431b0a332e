# make check-vm: the cases that change kernel settings, each file in a virtual machine. See guest.sh.
VM_TESTS = tests/vm/yama.sh tests/vm/proc_mem_ptrace.sh tests/vm/proc_mem_never.sh \
	tests/vm/stock_system.sh
E2E_TESTS += tests/e2e/stock_system.sh
EXTRA_DIST += $(VM_TESTS) tests/users.sh tests/vm/boot tests/vm/guest.sh

.PHONY: check-vm
check-vm:
	$(MAKE) check TESTS='$(VM_TESTS)' TEST_SUITE_LOG=vm.log

# In a build of scripts/cross-aarch64. The first is one traced program, and the second all the rest.
EXTRA_DIST += tests/vm/aarch64
.PHONY: check-aarch64-quick check-aarch64
check-aarch64-quick: all tests/supervise
	$(srcdir)/tests/vm/aarch64/run vm/aarch64/port.sh:'first commands'

EXTRA_PROGRAMS += tests/switch_cycles
tests_switch_cycles_SOURCES = tests/vm/aarch64/switch_cycles.c
tests_switch_cycles_CFLAGS = $(TOOL_CFLAGS)
tests_switch_cycles_LDADD = $(COLLECTOR_LIBS) $(TOOL_LIBS)

check-aarch64: all tests/supervise tests/switch_cycles tests/points/xrayd tests/points/xrayctl \
		tests/points/libxraypreload.la
	$(srcdir)/tests/vm/aarch64/all
