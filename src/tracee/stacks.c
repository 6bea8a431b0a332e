#include "tracee/stacks.h"

#include "common/bitmap.h"
#include "common/test_point.h"
#include "common/units.h"
#include "tracee/clock.h"
#include "tracee/namespace.h"
#include "tracee/patch_lock.h"
#include "tracee/procfs.h"
#include "tracee/refusal.h"

#include <errno.h>
#include <libunwind-ptrace.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
	STOP_PATIENCE_MS = 200,
	MAX_THREAD_FRAMES = 4096,
	MAX_FRAMES = 1 << 20,
	BEFORE_SLED_BYTES = 5, /* a landing pad and a padding byte can come before the entry sled */
};

struct open_frame {
	uint32_t tid; /* as the program knows it; set only at the start of a thread */
	uint32_t id;  /* 0 starts a thread, whose calls follow, innermost first */
};

struct xr_stacks {
	uint32_t pid;
	GHashTable *ids; /* from the address of a function that will be live to its id */
	int error;	 /* an errno, if no thread could be seized */
	unsigned threads;
	unsigned missing;
	bool is_finished;
	uint32_t count;
	struct open_frame frames[MAX_FRAMES];
};

/* These exist only in the patcher. */
static GArray *tids;	 /* every thread; the SIGCHLD handler reads it */
static GArray *stopped;	 /* a siginfo_t for each thread that stopped in time */
static GArray *mappings; /* of the process, or NULL */

struct xr_stacks *xr_stacks_new(const struct xr_patch_state *state)
{
	struct xr_stacks *stacks = mmap(NULL, sizeof(*stacks), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (stacks == MAP_FAILED)
		return NULL;
	stacks->pid = state->modules->view->pid;
	stacks->ids = g_hash_table_new(NULL, NULL);
	for (guint i = 0; i < state->modules->entries->len; i++) {
		struct xr_module_file *file = xr_module_table_at(state->modules, i);
		const GArray *functions = xr_module_file_functions(file);
		g_autofree uint8_t *wanted = xr_patch_state_wanted(state, file);

		for (guint k = 0; file->shared->loads & 1 && k < functions->len; k++) {
			const struct xr_module_function *function =
				&g_array_index(functions, struct xr_module_function, k);

			if (xr_bit(wanted, function->index))
				g_hash_table_insert(
					stacks->ids,
					GSIZE_TO_POINTER(file->shared->bias + function->address),
					GUINT_TO_POINTER(file->first_id + function->index));
		}
	}
	return stacks;
}

void xr_stacks_free(struct xr_stacks *stacks)
{
	g_hash_table_unref(stacks->ids);
	munmap(stacks, sizeof(*stacks));
}

/* Reads a thread's state without consuming it. Consuming it would clear a stopped thread's signal,
 * which it would then never get if we were killed. Returns false if the thread still runs. */
static bool peek(pid_t tid, siginfo_t *info)
{
	*info = (siginfo_t){ 0 };
	return waitid(P_PID, (id_t)tid, info, WEXITED | WNOHANG | WNOWAIT | __WALL) || info->si_pid;
}

/* An exec kills the other threads, and waits until we have reaped those that we seized. Meanwhile
 * it holds a lock that PTRACE_SEIZE waits for, so only a signal handler can do the reaping. */
static void reap_dead_threads(int number)
{
	int saved_errno = errno;
	siginfo_t info;

	(void)number;
	for (guint i = 0; i < tids->len; i++) {
		if (peek(g_array_index(tids, pid_t, i), &info) && info.si_pid &&
		    info.si_code != CLD_TRAPPED)
			waitpid(info.si_pid, NULL, WNOHANG | __WALL);
	}
	errno = saved_errno;
}

/* Threads that start later get no stack: they have had no time to open many calls. */
static void list_threads(uint32_t pid)
{
	const struct sigaction action = { .sa_handler = reap_dead_threads,
					  .sa_flags = SA_NOCLDSTOP | SA_RESTART };
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
	sigset_t signals;

	tids = g_array_new(FALSE, FALSE, sizeof(pid_t));
	for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		g_array_append_val(tids, tid);
	}
	sigaction(SIGCHLD, &action, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

/* A thread in an uninterruptible wait may not stop in time. It goes without a stack, even if it
 * stops later, because it may have recorded events by then. */
void xr_stacks_stop_threads(struct xr_stacks *stacks)
{
	int error = ESRCH;
	siginfo_t info;

	list_threads(stacks->pid);
	for (guint i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);

		xr_patcher_extend(XR_PATCHER_STALL_MS);
		if (ptrace(PTRACE_SEIZE, tid, 0, 0))
			error = errno;
		/* The seize also fails for a thread that this patcher traces already. */
		stacks->threads += ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0;
	}
	stacks->error = stacks->threads ? 0 : error;

	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + STOP_PATIENCE_MS * XR_NS_PER_MS;

	stopped = g_array_new(FALSE, FALSE, sizeof(siginfo_t));
	for (guint i = 0; i < tids->len; i++) {
		bool has_changed;

		while (!(has_changed = peek(g_array_index(tids, pid_t, i), &info)) &&
		       xr_clock_ns(CLOCK_MONOTONIC) < deadline_ns)
			g_usleep(20);
		stacks->missing += !has_changed;
		if (info.si_code == CLD_TRAPPED)
			g_array_append_val(stopped, info);
	}
	xr_test_point("threads-stopped");
}

/* Where the code around the address starts, if several mappings in a row hold it. */
static uint64_t start_of_code(uint64_t address)
{
	const struct xr_mapping *mapping = mappings ? xr_mapping_at(mappings, address) : NULL;

	for (const struct xr_mapping *before; mapping; mapping = before) {
		before = xr_mapping_at(mappings, mapping->start - 1);
		if (!before || !before->is_executable || before->inode != mapping->inode)
			return mapping->start;
	}
	return address;
}

/* libunwind 1.6 finds an object's unwind table only from the mapping that starts its code segment.
 * Redirecting an import splits that mapping if the relocations are in it, as they are on AArch64.
 * A lookup at the start makes libunwind load the table, which it then keeps for the whole segment.
 */
static int find_proc_info(unw_addr_space_t space, unw_word_t address, unw_proc_info_t *function,
			  int needs_unwind_info, void *thread)
{
	int error = _UPT_find_proc_info(space, address, function, needs_unwind_info, thread);

	if (!error)
		return 0;
	_UPT_find_proc_info(space, start_of_code(address), &(unw_proc_info_t){ 0 }, 0, thread);
	return _UPT_find_proc_info(space, address, function, needs_unwind_info, thread);
}

static void unwind(struct xr_stacks *stacks, unw_addr_space_t space, pid_t tid)
{
	void *thread = _UPT_create(tid);
	unw_cursor_t cursor;
	bool more = thread && unw_init_remote(&cursor, space, thread) == 0;

	stacks->frames[stacks->count++] =
		(struct open_frame){ xr_namespace_inner_id((uint32_t)tid), 0 };
	for (int frame = 1; more && frame < MAX_THREAD_FRAMES; frame++) {
		unw_proc_info_t function;
		unw_word_t at;

		xr_patcher_extend(XR_PATCHER_STALL_MS);
		if (unw_get_proc_info(&cursor, &function) == 0 &&
		    unw_get_reg(&cursor, UNW_REG_IP, &at) == 0) {
			uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(
				stacks->ids, GSIZE_TO_POINTER(function.start_ip)));

			/* A call that has yet to pass its entry sled will record its own entry. */
			if (id && at > function.start_ip + BEFORE_SLED_BYTES)
				stacks->frames[stacks->count++] = (struct open_frame){ .id = id };
		}
		more = unw_step(&cursor) > 0;
	}
	if (thread)
		_UPT_destroy(thread);
}

void xr_stacks_unwind(struct xr_stacks *stacks)
{
	if (!stopped)
		return;

	unw_accessors_t accessors = _UPT_accessors;

	accessors.find_proc_info = find_proc_info;
	mappings = xr_procfs_mappings(stacks->pid);

	unw_addr_space_t space = unw_create_addr_space(&accessors, 0);

	unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
	for (guint i = 0; i < stopped->len; i++) {
		const siginfo_t *info = &g_array_index(stopped, siginfo_t, i);

		if (stacks->count <= MAX_FRAMES - MAX_THREAD_FRAMES)
			unwind(stacks, space, info->si_pid);
		else
			stacks->missing++;
		/* A thread that stopped for a signal must still get it. */
		ptrace(PTRACE_DETACH, info->si_pid, 0, info->si_status >> 8 ? 0 : info->si_status);
	}
	stacks->is_finished = true;
}

static const char *explain_failed_seize(const struct xr_stacks *stacks)
{
	if (stacks->error != EPERM)
		return g_strerror(stacks->error);
	return xr_procfs_is_traced(stacks->pid) ? "a debugger is attached"
						: xr_refusal_obstacle(stacks->pid);
}

GHashTable *xr_stacks_by_thread(const struct xr_stacks *stacks, char **fault)
{
	GArray *ids = NULL;

	if (stacks->error)
		*fault = g_strdup_printf("the calls that were already open are not shown, because "
					 "the collector cannot stop the process: %s",
					 explain_failed_seize(stacks));
	else if (!stacks->is_finished)
		*fault = g_strdup("the calls that were already open are not shown: the patcher "
				  "stalled or was killed");
	if (*fault)
		return NULL;
	if (stacks->missing)
		*fault = g_strdup_printf("%u of %u threads did not stop in time or could not be "
					 "unwound, so their open calls are not shown",
					 stacks->missing, stacks->threads);

	GHashTable *by_thread =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);

	for (const struct open_frame *frame = stacks->frames;
	     frame < stacks->frames + stacks->count; frame++) {
		if (frame->id) {
			g_array_prepend_val(ids, frame->id);
			continue;
		}
		ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
		g_hash_table_insert(by_thread, GUINT_TO_POINTER(frame->tid), ids);
	}
	return by_thread;
}
