#include "tracee/attach/seccomp.h"

#include "common/install.h"
#include "tracee/attach/cpu.h"
#include "tracee/procfs.h"
#include "util/errors.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* What is known of the filter's accumulator when it reaches an instruction. */
struct state {
	enum {
		UNREACHED,
		KNOWN,
		UNKNOWN
	} kind;
	uint32_t value;
};

static void reach(struct state *states, size_t count, size_t index, struct state state)
{
	if (index >= count)
		return;
	if (states[index].kind == UNREACHED)
		states[index] = state;
	else if (state.kind == UNKNOWN || states[index].value != state.value)
		states[index].kind = UNKNOWN;
}

static bool holds(const struct sock_filter *jump, uint32_t value)
{
	switch (BPF_OP(jump->code)) {
	case BPF_JEQ:
		return value == jump->k;
	case BPF_JGT:
		return value > jump->k;
	case BPF_JGE:
		return value >= jump->k;
	default:
		return value & jump->k;
	}
}

static struct state load(const struct sock_filter *step, uint32_t number)
{
	if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
	    step->k == offsetof(struct seccomp_data, nr))
		return (struct state){ KNOWN, number };
	if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
	    step->k == offsetof(struct seccomp_data, arch))
		return (struct state){ KNOWN, xr_cpu_audit_arch };
	return (struct state){ UNKNOWN, 0 };
}

static bool is_fatal(const struct sock_filter *step)
{
	uint32_t action = step->k & SECCOMP_RET_ACTION_FULL;

	return BPF_RVAL(step->code) != BPF_K ||
	       (action != SECCOMP_RET_ALLOW && action != SECCOMP_RET_LOG &&
		action != SECCOMP_RET_ERRNO && action != SECCOMP_RET_TRACE &&
		action != SECCOMP_RET_USER_NOTIF);
}

/* Follows every path that the filter can take for the system call, with any arguments. Filters jump
 * only forwards, so one pass is enough. */
static bool may_kill(const struct sock_filter *filter, size_t count, uint32_t number)
{
	g_autofree struct state *states = g_new0(struct state, count);

	reach(states, count, 0, (struct state){ KNOWN, 0 });
	for (size_t i = 0; i < count; i++) {
		const struct sock_filter *step = &filter[i];
		struct state state = states[i];
		bool is_sure = state.kind == KNOWN && BPF_SRC(step->code) == BPF_K;

		if (state.kind == UNREACHED)
			continue;
		if (BPF_CLASS(step->code) == BPF_RET) {
			if (is_fatal(step))
				return true;
		} else if (BPF_CLASS(step->code) != BPF_JMP) {
			reach(states, count, i + 1, load(step, number));
		} else if (BPF_OP(step->code) == BPF_JA) {
			reach(states, count, i + 1 + step->k, state);
		} else {
			if (!is_sure || holds(step, state.value))
				reach(states, count, i + 1 + step->jt, state);
			if (!is_sure || !holds(step, state.value))
				reach(states, count, i + 1 + step->jf, state);
		}
	}
	return false;
}

static char *read_cgroups(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/cgroup", pid);
	char *text = NULL;

	g_file_get_contents(path, &text, NULL, NULL);
	return text;
}

/* Inside a container, nobody may read the container's filter. But there we run under it too, and
 * have made much the same calls. A program that has added a filter of its own has one more. */
static bool has_only_our_filters(pid_t tid, uint64_t filters)
{
	g_autofree char *theirs = read_cgroups(tid);
	g_autofree char *ours = read_cgroups(getpid());

	return filters && filters == xr_procfs_status(getpid(), "Seccomp_filters", 10) &&
	       g_strcmp0(theirs, ours) == 0;
}

int xr_seccomp_check(pid_t tid, GError **error)
{
	uint64_t filters = xr_procfs_status(tid, "Seccomp_filters", 10);

	if (!xr_procfs_status(tid, "Seccomp", 10) || has_only_our_filters(tid, filters))
		return 0;

	g_autofree struct sock_filter *filter = g_new(struct sock_filter, BPF_MAXINSNS);

	for (uint64_t index = 0; index < MAX(filters, 1); index++) {
		long count = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter);

		if (count < 0)
			return xr_fail(
				error, EPERM,
				"it has a seccomp filter that could kill it, which only root "
				"on the host may read; run xrayctl there, or start the "
				"program with LD_PRELOAD=" XR_LIBRARY);
		for (const struct xr_syscall *call = xr_attach_syscalls; call->name; call++) {
			if (may_kill(filter, (size_t)count, call->number))
				return xr_fail(error, EPERM,
					       "its seccomp filter could kill it for calling %s; "
					       "allow the calls that xrayctl-record(1) lists",
					       call->name);
		}
	}
	return 0;
}
