#include "tracee/stacks.h"

#include "common/bitmap.h"
#include "common/units.h"
#include "tracee/clock.h"

#include <errno.h>
#include <libunwind-ptrace.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
	STOP_PATIENCE_MS = 200,
	REAP_MS = 10,
	MOST_FRAMES = 4096,
	BEFORE_SLED_BYTES = 5, /* an endbr64 and a padding byte can come before the entry sled */
};

struct job {
	struct xr_patch_state *patch_state;
	struct xr_switch_result *change;
	struct xr_stacks *stacks;
	GError **error;
	int result;
	GHashTable *ids;     /* address of a function that will be live, to its id */
	GHashTable *stopped; /* tid to the signal that it must get when it goes on */
	GArray *tids;	     /* both threads read it, and neither changes it */
	GAsyncQueue *done;
	unsigned late; /* threads that did not stop in time */
};

static void index_functions(struct job *job)
{
	const struct xr_module_table *modules = job->patch_state->modules;

	for (guint i = 0; i < modules->entries->len; i++) {
		struct xr_module_file *entry = xr_module_table_at(modules, i);
		const GArray *functions = xr_module_file_functions(entry);
		g_autofree uint8_t *wanted = xr_patch_state_wanted(job->patch_state, entry);

		for (guint k = 0; entry->shared->loads & 1 && k < functions->len; k++) {
			const struct xr_module_function *function =
				&g_array_index(functions, struct xr_module_function, k);

			if (xr_bit(wanted, function->index))
				g_hash_table_insert(
					job->ids,
					GSIZE_TO_POINTER(entry->shared->bias + function->address),
					GUINT_TO_POINTER(entry->first_id + function->index));
		}
	}
}

/* Does not take the news: that would clear a stopped thread's signal, which it would then never get
 * if we were killed. Returns false if the thread still runs. */
static bool peek(pid_t tid, siginfo_t *info)
{
	*info = (siginfo_t){ 0 };
	return waitid(P_PID, (id_t)tid, info, WEXITED | WNOHANG | WNOWAIT | __WALL) || info->si_pid;
}

/* A thread in an uninterruptible wait may not stop in time, and then goes without a stack. */
static void await_stop(struct job *job, pid_t tid, uint64_t deadline_ns)
{
	siginfo_t info;

	while (!peek(tid, &info)) {
		if (xr_clock_ns(CLOCK_MONOTONIC) >= deadline_ns) {
			job->late++;
			return;
		}
		g_usleep(20);
	}
	if (info.si_code == CLD_TRAPPED)
		g_hash_table_insert(job->stopped, GINT_TO_POINTER(tid),
				    GINT_TO_POINTER(info.si_status >> 8 ? 0 : info.si_status));
}

/* Threads that start later get no stack: they have had no time to open many calls. */
static GArray *list_threads(uint32_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", pid);
	g_autoptr(GDir) tasks = g_dir_open(path, 0, NULL);
	GArray *tids = g_array_new(FALSE, FALSE, sizeof(pid_t));

	for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		g_array_append_val(tids, tid);
	}
	return tids;
}

static int stop_threads(struct job *job)
{
	g_autoptr(GArray) seized = g_array_new(FALSE, FALSE, sizeof(pid_t));
	int error = ESRCH;

	for (guint i = 0; i < job->tids->len; i++) {
		pid_t tid = g_array_index(job->tids, pid_t, i);

		if (ptrace(PTRACE_SEIZE, tid, 0, 0) || ptrace(PTRACE_INTERRUPT, tid, 0, 0))
			error = errno;
		else
			g_array_append_val(seized, tid);
	}

	uint64_t deadline_ns = xr_clock_ns(CLOCK_MONOTONIC) + STOP_PATIENCE_MS * XR_NS_PER_MS;

	for (guint i = 0; i < seized->len; i++)
		await_stop(job, g_array_index(seized, pid_t, i), deadline_ns);
	return seized->len ? 0 : -error;
}

static GArray *unwind(const struct job *job, unw_addr_space_t space, pid_t tid)
{
	GArray *ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	void *thread = _UPT_create(tid);
	unw_cursor_t cursor;
	bool more = thread && unw_init_remote(&cursor, space, thread) == 0;

	for (int frame = 0; more && frame < MOST_FRAMES; frame++) {
		unw_proc_info_t function;
		unw_word_t at;

		if (unw_get_proc_info(&cursor, &function) == 0 &&
		    unw_get_reg(&cursor, UNW_REG_IP, &at) == 0) {
			uint32_t id = GPOINTER_TO_UINT(
				g_hash_table_lookup(job->ids, GSIZE_TO_POINTER(function.start_ip)));

			/* One that has yet to pass its entry sled will record its own entry. */
			if (id && at > function.start_ip + BEFORE_SLED_BYTES)
				g_array_prepend_val(ids, id);
		}
		more = unw_step(&cursor) > 0;
	}
	if (thread)
		_UPT_destroy(thread);
	return ids;
}

static void switch_and_unwind(struct job *job)
{
	int result = stop_threads(job);
	GHashTableIter threads;
	void *tid;
	void *signal;

	job->result = xr_patch_state_catch_up(job->patch_state, job->change, job->error);
	if (result) {
		job->stacks->fault =
			g_strdup_printf("the calls that were already open are not shown: ptrace: "
					"%s (a debugger, or Yama's ptrace_scope, prevents it)",
					g_strerror(-result));
		return;
	}
	if (job->late)
		job->stacks->fault = g_strdup_printf(
			"%u of %u threads did not stop in time, so their open calls are not shown",
			job->late, job->tids->len);

	unw_addr_space_t space = unw_create_addr_space(&_UPT_accessors, 0);

	unw_set_caching_policy(space, UNW_CACHE_GLOBAL);
	job->stacks->by_tid =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	g_hash_table_iter_init(&threads, job->stopped);
	while (g_hash_table_iter_next(&threads, &tid, &signal)) {
		g_hash_table_insert(job->stacks->by_tid, tid,
				    unwind(job, space, GPOINTER_TO_INT(tid)));
		ptrace(PTRACE_DETACH, GPOINTER_TO_INT(tid), 0, signal);
	}
	unw_destroy_addr_space(space);
}

/* In a thread of its own, since a tracer that exits lets go even of tracees that never stopped. */
static void *run(void *pointer)
{
	struct job *job = pointer;

	switch_and_unwind(job);
	g_async_queue_push(job->done, job);
	return NULL;
}

/* An exec kills the other threads, and waits until we have reaped those that we seized. Meanwhile
 * it holds a lock that PTRACE_SEIZE waits for, so the thread that seizes cannot do the reaping. */
static void reap_dead(const GArray *tids)
{
	for (guint i = 0; i < tids->len; i++) {
		pid_t tid = g_array_index(tids, pid_t, i);
		siginfo_t info;

		if (peek(tid, &info) && info.si_pid && info.si_code != CLD_TRAPPED)
			waitpid(tid, NULL, WNOHANG | __WALL);
	}
}

int xr_stacks_catch_up(struct xr_patch_state *patch_state, struct xr_switch_result *change,
		       struct xr_stacks *stacks, GError **error)
{
	g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) stopped = g_hash_table_new(NULL, NULL);
	g_autoptr(GAsyncQueue) done = g_async_queue_new();
	struct job job = { patch_state, change, stacks, error, 0, ids, stopped, .done = done };

	*stacks = (struct xr_stacks){ 0 };
	index_functions(&job);
	patch_state->remote.is_tracer = true;
	job.tids = list_threads(patch_state->modules->view->identity.pid);

	GThread *tracer = g_thread_new("stacks", run, &job);

	while (!g_async_queue_timeout_pop(done, REAP_MS * G_TIME_SPAN_MILLISECOND))
		reap_dead(job.tids);
	g_thread_join(tracer);
	g_array_unref(job.tids);
	patch_state->remote.is_tracer = false;
	return job.result;
}
