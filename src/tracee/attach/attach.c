#include "tracee/attach/attach.h"

#include "common/attach.h"
#include "common/install.h"
#include "common/test_point.h"
#include "common/units.h"
#include "tracee/attach/inject.h"
#include "tracee/attach/safe_point.h"
#include "tracee/attach/seccomp.h"
#include "tracee/clock.h"
#include "tracee/procfs.h"
#include "tracee/refusal.h"
#include "util/errors.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 5000,
	/* How long we keep trying a running thread before we disturb the next one. */
	BUSY_THREAD_MS = 2000,
	BUSY_THREAD_TRIES = 300,
	STOP_PATIENCE_MS = 2000,
	LOADER_PATIENCE_MS = 20,
	STUCK_MS = 10,
	RETRY_US = 300,
	ROUND_PAUSE_US = 20000,
};

struct attempt {
	const struct xr_attach_request *request;
	struct xr_attach_result *result;
	struct xr_program program;
	char *library;		  /* as the process is to name it to dlopen */
	GHashTable *unsafe_waits; /* from a tid to its count of sleeps after our last try */
	/* Why a thread would not do, for the message. It is the first thread that we have stopped.
	 */
	pid_t unsafe_tid;
	const char *danger;
	int status;
	GError **error;
};

static const char kept_from_lock[] = "kept from the dynamic linker's lock by another thread";

static void note_danger(struct attempt *attempt, pid_t tid, const char *danger)
{
	if (attempt->unsafe_tid && attempt->unsafe_tid != tid)
		return;
	attempt->unsafe_tid = tid;
	attempt->danger = danger;
}

static uint64_t after_ms(unsigned ms)
{
	return xr_clock_ns(CLOCK_MONOTONIC) + ms * XR_NS_PER_MS;
}

static bool has_passed(uint64_t deadline_ns)
{
	return xr_clock_ns(CLOCK_MONOTONIC) > deadline_ns;
}

static char *read_thread_file(pid_t tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", tid, tid, name);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

enum activity {
	RUNNING,
	WAITING,
	UNSTOPPABLE /* a stop could cut its call short, as it would a large write to a pipe */
};

static enum activity activity_of(pid_t tid)
{
	g_autofree char *text = read_thread_file(tid, "syscall");
	uint64_t arguments[4];
	char *at;

	if (g_str_has_prefix(text, "running"))
		return RUNNING;

	long number = strtol(text, &at, 10);

	for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
		arguments[i] = strtoull(at, &at, 16);
	return *text && xr_cpu_wait_kind(number, arguments) != XR_WAIT_NONE ? WAITING : UNSTOPPABLE;
}

static int check_thread(pid_t tid, GError **error)
{
	g_autofree char *status = read_thread_file(tid, "status");
	uint64_t tracer = xr_procfs_status(tid, "TracerPid", 10);

	if (tracer)
		return xr_fail(error, EBUSY,
			       "process %" G_GUINT64_FORMAT
			       " is tracing it with ptrace, as a debugger "
			       "or strace does; detach that first",
			       tracer);
	if (strstr(status, "\nState:\tT"))
		return xr_fail(error, EBUSY, "it is stopped; continue it first, with kill -CONT");
	if (xr_cpu_shows_shadow_stack(status))
		return xr_fail(error, ENOTSUP, "it uses a shadow stack; " XR_PRELOAD_INSTEAD);
	return 0;
}

/* The holder may be waiting for a lock that the thread which we stop has taken. */
static bool wait_for_loader(const struct xr_program *program)
{
	uint64_t deadline_ns = after_ms(LOADER_PATIENCE_MS);

	while (xr_program_is_loading(program)) {
		if (has_passed(deadline_ns))
			return false;
		g_usleep(1);
	}
	return true;
}

static int use_stopped_thread(struct attempt *attempt, struct xr_stopped_thread *thread)
{
	xr_test_point("attach-stopped");

	const char *danger = xr_safe_point_check(&attempt->program, thread);

	if (danger) {
		note_danger(attempt, thread->tid, danger);
		return -EAGAIN;
	}

	int status = xr_seccomp_check(thread->tid, attempt->error);

	if (!status)
		status = xr_inject(&attempt->program, thread, attempt->library, attempt->request,
				   attempt->error);
	if (status == -EAGAIN || status == -EBUSY)
		note_danger(attempt, thread->tid,
			    status == -EBUSY ? kept_from_lock : "short of stack");
	if (status == -EINPROGRESS)
		return xr_fail(attempt->error, EINPROGRESS,
			       "thread %d was stopped or held up while it loaded the library, and "
			       "will finish by itself; try again then",
			       thread->tid);
	return status;
}

/* Stops the thread once. Returns -EAGAIN if it was not safe, or -EBUSY if it found the lock taken.
 */
static int try_moment(struct attempt *attempt, pid_t tid)
{
	struct xr_stopped_thread thread;
	int status = xr_thread_stop(&thread, tid, STOP_PATIENCE_MS);

	if (status == -ETIMEDOUT)
		return xr_fail(attempt->error, ETIMEDOUT,
			       "thread %d does not stop: it is frozen, or waits for a device; try "
			       "again later",
			       tid);
	/* Seizing a thread that is exiting gives EPERM too. */
	if (status == -ESRCH || (status && activity_of(tid) == UNSTOPPABLE))
		return -EAGAIN;
	if (status) {
		g_autofree char *cause = xr_refusal_explain(attempt->request->pid);

		return xr_fail(attempt->error, -status, "the kernel refuses ptrace: %s", cause);
	}

	uint64_t start_ns = thread.ran_ns;

	status = use_stopped_thread(attempt, &thread);
	xr_thread_release(&thread, status != -EAGAIN && status != -EBUSY);
	attempt->result->tid = tid;
	attempt->result->pause_ns =
		MAX(attempt->result->pause_ns, xr_clock_ns(CLOCK_MONOTONIC) - start_ns);
	return status;
}

static void *count_sleeps(pid_t tid)
{
	return GSIZE_TO_POINTER(xr_procfs_status(tid, "voluntary_ctxt_switches", 10));
}

/* Whether the thread stays in the wait in which we have found it unsafe. */
static bool is_stuck(const struct attempt *attempt, pid_t tid)
{
	void *sleeps = g_hash_table_lookup(attempt->unsafe_waits, GINT_TO_POINTER(tid));
	uint64_t deadline_ns = after_ms(STUCK_MS);

	while (sleeps == count_sleeps(tid) && activity_of(tid) == WAITING) {
		if (has_passed(deadline_ns))
			return true;
		g_usleep(RETRY_US);
	}
	return false;
}

/* Tries the thread again and again, for as long as it moves and its time lasts. */
static int try_thread(struct attempt *attempt, pid_t tid)
{
	uint64_t deadline_ns = after_ms(BUSY_THREAD_MS);
	int status = check_thread(tid, attempt->error);

	if (status)
		return status;
	for (int tries = 0;
	     tries < BUSY_THREAD_TRIES && !has_passed(deadline_ns) && !is_stuck(attempt, tid);
	     tries++) {
		if (!wait_for_loader(&attempt->program)) {
			note_danger(attempt, tid, kept_from_lock);
			continue;
		}
		if (activity_of(tid) == UNSTOPPABLE)
			break;
		status = try_moment(attempt, tid);
		if (status != -EAGAIN && status != -EBUSY)
			return status;
		g_usleep(RETRY_US);
		if (status == -EAGAIN)
			g_hash_table_insert(attempt->unsafe_waits, GINT_TO_POINTER(tid),
					    count_sleeps(tid));
	}
	return -EAGAIN;
}

/* The kernel lists the main thread first, which suits us. It is the likeliest to fork, and a child
 * that is forked during another thread's dlopen inherits a half-loaded library. */
static int try_each_thread(struct attempt *attempt, uint64_t deadline_ns)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task", attempt->request->pid);
	g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
	int status = -EAGAIN;

	if (!threads || xr_program_refresh(&attempt->program))
		return xr_fail(attempt->error, ESRCH, "it has ended, or has run another program");
	for (const char *name;
	     status == -EAGAIN && !has_passed(deadline_ns) && (name = g_dir_read_name(threads));)
		status = try_thread(attempt, (pid_t)strtol(name, NULL, 10));
	return status;
}

/* Runs in a thread of its own, whose end releases a thread that has not stopped. */
static void *search(void *pointer)
{
	struct attempt *attempt = pointer;
	uint64_t deadline_ns = after_ms(PATIENCE_MS);

	/* On a busy machine, the stopped thread waits whenever we wait for a processor. This
	 * affects only the calling thread, and fails without privilege. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	attempt->unsafe_waits = g_hash_table_new(NULL, NULL);
	while ((attempt->status = try_each_thread(attempt, deadline_ns)) == -EAGAIN &&
	       !has_passed(deadline_ns))
		g_usleep(ROUND_PAUSE_US);
	g_hash_table_unref(attempt->unsafe_waits);
	if (!attempt->danger)
		note_danger(attempt, (pid_t)attempt->request->pid,
			    "in a system call that a stop could cut short");
	if (attempt->status == -EAGAIN)
		xr_fail(attempt->error, EAGAIN,
			"for %d s, no thread was where it could safely load a library: thread %d "
			"was "
			"%s. Try again, or " XR_PRELOAD_INSTEAD,
			PATIENCE_MS / 1000, attempt->unsafe_tid, attempt->danger);
	return NULL;
}

/* Signals wait, so that neither Ctrl-C nor Ctrl-Z catches us with a thread stopped. */
static int search_undisturbed(struct attempt *attempt)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &old);

	GThread *tracer = g_thread_try_new("attach", search, attempt, attempt->error);

	if (tracer)
		g_thread_join(tracer);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return tracer ? attempt->status : -EAGAIN;
}

static int name_library(struct attempt *attempt)
{
	const char *library = attempt->request->library;
	g_autofree char *folder = g_path_get_dirname(library);
	g_autofree char *root = xr_procfs_path(attempt->request->pid, "root");
	g_autofree char *seen = g_strconcat(root, library, NULL);

	/* The bare name finds the copy that it has, so that it never gets a second. */
	attempt->library = attempt->program.has_library
				   ? g_strdup(XR_LIBRARY)
				   : g_strconcat(folder, XR_ATTACH_MARK XR_LIBRARY, NULL);
	if (attempt->program.has_library || access(seen, F_OK) == 0)
		return 0;
	return xr_fail(attempt->error, ENOENT,
		       "it has other mounts or another root, and cannot see %s; mount the file "
		       "there, or copy it: install -D %s /proc/%u/root%s",
		       library, library, attempt->request->pid, library);
}

int xr_attach(const struct xr_attach_request *request, struct xr_attach_result *result,
	      GError **error)
{
	struct attempt attempt = { .request = request, .result = result, .error = error };
	int status = xr_program_open(&attempt.program, request->pid, error);

	*result = (struct xr_attach_result){ .had_library = attempt.program.has_library };
	if (!status)
		status = name_library(&attempt);
	if (!status)
		status = search_undisturbed(&attempt);
	if (status)
		g_prefix_error(error, "cannot attach to process %u: ", request->pid);
	g_free(attempt.library);
	xr_program_close(&attempt.program);
	return status;
}
