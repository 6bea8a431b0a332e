#include "collector/worker/worker.h"

#include "collector/worker/control.h"
#include "common/loss.h"
#include "common/rendezvous.h"
#include "tracee/collector_wait.h"
#include "tracee/procfs.h"
#include "util/errors.h"
#include "util/text.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

enum {
	WAKE_BLOCKS = 32, /* few enough to be still in the cache, and enough to share one wake-up */
	BUSY_MS = 100,
	IDLE_MS = 1000,
	RETRY_MS = 200,
	CHILDREN_MS = 2000, /* less than the program waits for its last flush */
};

struct worker {
	const struct xr_worker_args *args;
	struct xr_clocks clocks;
	struct xr_module_table modules;
	struct xr_drain drain;
	struct xr_control control;
	bool snapshot_pending; /* a write that was asked for has failed */
	bool said_damage;
	bool said_no_rseq;
	bool log_is_complete; /* the program has closed its log, and all of that is written */
};

/* For the signal handler, and the thread that waits for the process to end. */
static struct xr_view view;
static _Atomic bool owner_has_ended;
static _Atomic bool must_stop;
static bool polls_for_exit;

static void on_signal(int number)
{
	int saved_errno = errno;

	if (number == SIGTERM)
		atomic_store(&must_stop, true);
	else
		atomic_fetch_add(&view.header->flushes_asked, 1);
	xr_view_wake_worker(&view);
	errno = saved_errno;
}

/* The process loses XR_LOCK_OWNER exactly when it exits, dies or execs. We wait for a read lock,
 * which does not make the process seem alive to others. */
static void *wait_for_exit(void *unused)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = XR_LOCK_OWNER, .l_len = 1 };

	while (fcntl(view.fd, F_OFD_SETLKW, &lock) && xr_owner_lives(view.fd))
		g_usleep(RETRY_MS * G_TIME_SPAN_MILLISECOND);
	atomic_store(&owner_has_ended, true);
	xr_view_wake_worker(&view);
	return unused;
}

static void start_listening(void)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	sigset_t signals;

	/* At a limit on tasks there is no thread to be had, and serve() polls instead. */
	GThread *waiter = xr_owner_lives(view.fd)
				  ? g_thread_try_new("wait-for-exit", wait_for_exit, NULL, NULL)
				  : NULL;

	polls_for_exit = !waiter;
	if (waiter)
		g_thread_unref(waiter);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGUSR2);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static void complain(const struct worker *worker, const char *message)
{
	xr_log("%s (%u): %s", view.identity.program, view.identity.pid, message);
	atomic_fetch_add_explicit(&worker->args->counts->errors, 1, memory_order_relaxed);
}

/* Logs once that writing has failed, and once that it works again. */
static void note_outcome(struct worker *worker, const GError *error)
{
	struct xr_header *header = view.header;

	if (error && !header->failing) {
		g_strlcpy(header->failure, error->message, sizeof(header->failure));
		xr_pending_notes_warn(&worker->drain.pending, error->message);
		complain(worker, error->message);
	} else if (!error && header->failing) {
		xr_log("%s (%u): writing again", view.identity.program, view.identity.pid);
	}
	atomic_store(&header->failing, error != NULL);
	if (worker->drain.encoder.saw_damage && !worker->said_damage) {
		const char *message =
			"the segment is damaged; events that cannot be read are counted as lost";

		worker->said_damage = true;
		xr_pending_notes_warn(&worker->drain.pending, message);
		complain(worker, message);
	}
}

static int write_what_is_due(struct worker *worker, bool has_ended, bool stops, bool flushes)
{
	/* Acquire, at least: the request. Pairs with send_request() in the library. */
	uint32_t log_epoch =
		view.identity.flags & XR_SEGMENT_LINKED ? atomic_load(&view.header->log_epoch) : 0;

	/* A forked child may have closed its log before this worker started. */
	if (log_epoch && ((log_epoch - 1) | 1) != worker->drain.committed.log_epoch) {
		xr_drain_start_log(&worker->drain, (log_epoch - 1) | 1);
		worker->log_is_complete = false;
	}
	if (worker->log_is_complete)
		return 0;

	bool is_flight = view.header->mode == XR_MODE_FLIGHT;
	/* Each snapshot is a file of its own, but the last few events of an exit join the rest. */
	bool flush_closes = log_epoch ? !(log_epoch & 1) : is_flight && !view.header->exiting;
	g_autoptr(GError) error = NULL;
	enum xr_drain_level level = XR_DRAIN_STREAM;

	flushes |= worker->control.triggers.fired || worker->snapshot_pending;
	worker->control.triggers.fired = false;
	if (has_ended)
		level = XR_DRAIN_FINAL;
	else if (stops || (flushes && flush_closes))
		level = XR_DRAIN_CLOSE;
	else if (flushes)
		level = XR_DRAIN_FLUSH;
	else if (is_flight)
		return 0;

	int result = xr_drain_run(&worker->drain, level, &error);

	worker->snapshot_pending = result && flushes;
	worker->log_is_complete = log_epoch && flush_closes && flushes && !result;
	note_outcome(worker, error);
	return result;
}

static void sleep_until_needed(const struct worker *worker, uint32_t wakeup_seen)
{
	const struct xr_drain *drain = &worker->drain;
	uint64_t sequence = UINT64_MAX;
	unsigned timeout_ms = IDLE_MS;

	if (view.header->failing) {
		timeout_ms = RETRY_MS;
	} else if (view.header->mode != XR_MODE_FLIGHT && !worker->log_is_complete) {
		sequence = drain->blocks.sequence +
			   CLAMP(view.segment.block_count / 4, 1, WAKE_BLOCKS);
		timeout_ms = drain->was_busy ? BUSY_MS : IDLE_MS;
	}
	if (polls_for_exit)
		timeout_ms = MIN(timeout_ms, BUSY_MS);
	timeout_ms = MIN(timeout_ms, xr_scheduler_timeout_ms(&drain->scheduler));
	xr_control_next(&worker->control, &sequence, &timeout_ms);
	xr_blocks_sleep(&view, wakeup_seen, sequence, timeout_ms);
}

static enum xr_worker_exit discard(const struct xr_worker_args *args)
{
	unlink(args->segment_path);
	return XR_WORKER_DONE;
}

static enum xr_worker_exit give_up_damaged(struct worker *worker)
{
	const char *message = "the segment is damaged or truncated, so the trace ends here";

	complain(worker, message);
	xr_pending_notes_warn(&worker->drain.pending, message);
	xr_drain_close_damaged(&worker->drain);
	return discard(worker->args);
}

static void log_loss(uint64_t lost, uint32_t causes)
{
	g_autoptr(GString) why = g_string_new(NULL);

	for (const char *message; (message = xr_loss_next_message(&causes));)
		g_string_append_printf(why, "%s%s", why->len ? ". Also, " : ": ", message);
	xr_log("%s (%u): %s events were lost%s", view.identity.program, view.identity.pid,
	       xr_format_count(lost).text, why->str);
}

static enum xr_worker_exit finish(const struct worker *worker)
{
	uint64_t lost = worker->drain.committed.totals.lost;

	if (worker->drain.part.log_path && worker->drain.part.path && view.header->log.is_transient)
		unlink(worker->drain.part.path);
	if (lost && view.header->mode != XR_MODE_FLIGHT)
		log_loss(lost, xr_drain_loss_causes(&worker->drain));
	return discard(worker->args);
}

static bool must_leave_to_recording(const struct xr_worker_args *args)
{
	return !xr_recording_holds(args->recording, strrchr(args->segment_path, '/') + 1) &&
	       xr_lock_is_held(view.fd, XR_LOCK_RECORDING);
}

static void step_scheduler(struct worker *worker)
{
	g_autofree char *warning =
		xr_scheduler_step(&worker->drain.scheduler, &view, &worker->clocks,
				  xr_patch_state_waits(&worker->control.patch_state));

	if (warning)
		xr_pending_notes_warn(&worker->drain.pending, warning);
}

static void warn_of_missing_rseq(struct worker *worker)
{
	if (worker->said_no_rseq || !view.header->lacks_rseq)
		return;
	worker->said_no_rseq = true;
	xr_pending_notes_warn_lasting(
		&worker->drain.pending,
		view.identity.flags & XR_SEGMENT_NO_RSEQ
			? "glibc registered no restartable sequences, so each event cost two "
			  "system "
			  "calls; rseq=own makes events fast, unless the program uses rseq itself"
			: "a thread could not register restartable sequences, so each of its "
			  "events "
			  "cost two system calls; the program may use rseq itself, or a sandbox or "
			  "an emulator may refuse it");
}

/* A program with a private collector waits at its exit until its trace is written. Its family's
 * members did not, so it waits for theirs too: if it is PID 1, the collector ends with it. */
static void wait_for_children(const struct worker *worker)
{
	uint64_t collector = worker->args->settings->collector;

	if (collector && view.header->exiting && !view.header->failing &&
	    !(view.identity.flags & XR_SEGMENT_FORKED))
		xr_wait_for_run(collector, CHILDREN_MS);
}

static enum xr_worker_exit serve(struct worker *worker)
{
	struct xr_header *header = view.header;

	/* With waits=on, the program starts once we answer it. */
	step_scheduler(worker);
	for (;;) {
		/* Read first: whatever happens after this cuts the next sleep short. */
		uint32_t wakeup_seen = atomic_load(&header->wakeup);
		uint32_t flushes = atomic_load(&header->flushes_asked);
		bool has_ended =
			polls_for_exit ? !xr_owner_lives(view.fd) : atomic_load(&owner_has_ended);
		bool stops = atomic_load(&must_stop) || must_leave_to_recording(worker->args);

		if (!xr_view_is_intact(&view))
			return give_up_damaged(worker);
		xr_control_step(&worker->control, !has_ended);
		if (worker->args->recording && stops && !has_ended)
			xr_control_switch_off(&worker->control);
		step_scheduler(worker);
		warn_of_missing_rseq(worker);

		int result = write_what_is_due(worker, has_ended, stops,
					       flushes != header->flushes_done);

		if (!xr_view_is_intact(&view))
			return give_up_damaged(worker);
		if (flushes != header->flushes_done) {
			if (!has_ended)
				wait_for_children(worker);
			xr_futex_post(&header->flushes_done, flushes);
		}
		if (has_ended && !result)
			return finish(worker);
		/* Only the supervisor can make a user's folder again. */
		if (result && (has_ended || (result == -ENOENT && worker->args->folder.fd >= 0)))
			return XR_WORKER_STUCK;
		if (stops)
			return XR_WORKER_LEFT;
		/* A suspend is most likely to come while we sleep. */
		xr_clocks_check(&worker->clocks);
		sleep_until_needed(worker, wakeup_seen);
		xr_clocks_check(&worker->clocks);
	}
}

static void register_in_segment(const struct xr_settings *settings)
{
	struct xr_header *header = view.header;
	enum xr_mode mode = view.options.mode ? view.options.mode : settings->mode;

	header->mode = mode ? mode : XR_MODE_STREAM;
	header->worker_pid = (uint32_t)getpid();
}

/* Changes our copy of the process's identity to have the recording's options. */
static void join_recording(const struct xr_recording *recording)
{
	struct xr_identity *identity = &view.identity;
	g_autofree char *options = g_strjoin(" ", identity->options, recording->options, NULL);

	g_strlcpy(identity->options,
		  strlen(options) < sizeof(identity->options) ? options : recording->options,
		  sizeof(identity->options));
	xr_options_parse(&view.options, recording->options, NULL);
	identity->run = recording->run;
}

/* A new trace begins when a recording takes the segment over, and when it has given it back. */
static void begin_or_resume_trace(const struct worker *worker)
{
	struct xr_trace_start *start = &view.header->trace_start;
	const struct xr_commit *commit = &worker->drain.committed;
	uint64_t recording = worker->args->recording ? worker->args->recording->run : 0;

	if (start->recording != recording)
		*start = (struct xr_trace_start){ recording, xr_clock_ns(CLOCK_REALTIME),
						  xr_clocks_ticks(&worker->clocks), commit->part,
						  commit->totals };
	/* A child that was forked during a recording may have events from before its worker began.
	 */
	if (start->time_ns && (start->part || !xr_view_blocks(&view))) {
		view.identity.start_ns = start->time_ns;
		view.identity.start_tsc = start->tsc;
	}
}

/* Returns false, with the worker's exit status in *outcome, if the segment cannot be read. */
static bool open_segment(const struct xr_worker_args *args, enum xr_worker_exit *outcome)
{
	g_autoptr(GError) error = NULL;
	int result = xr_view_open(&view, args->segment_fd, &error);

	if (result) {
		xr_log("%s: %s", args->segment_path, error->message);
		atomic_fetch_add_explicit(&args->counts->errors, 1, memory_order_relaxed);
		*outcome = result == -EBADMSG  ? discard(args)
			   : result == -EPROTO ? XR_WORKER_REFUSED
					       : XR_WORKER_STUCK;
		return false;
	}
	view.pid = args->pid;
	if (args->recording)
		join_recording(args->recording);
	return true;
}

enum xr_worker_exit xr_worker_run(const struct xr_worker_args *args)
{
	static struct worker worker;
	enum xr_worker_exit outcome;

	if (!open_segment(args, &outcome))
		return outcome;
	worker.args = args;
	xr_clocks_init(&worker.clocks, view.identity.flags);
	xr_module_table_init(&worker.modules, &view, true);
	register_in_segment(args->settings);
	xr_drain_init(&worker.drain, &worker.modules, &worker.clocks, args->settings, args->folder,
		      args->counts);
	/* The thread ids in the segment are those of the program's PID namespace. */
	worker.drain.encoder.reads_names =
		view.pid == view.identity.pid && xr_procfs_maps_segment(view.pid, view.fd) == 0;
	begin_or_resume_trace(&worker);
	xr_control_init(&worker.control, &worker.drain, args->memory_fd);
	start_listening();
	outcome = serve(&worker);

	/* Keep the view open, since the other thread may still wake us through it. */
	xr_control_fini(&worker.control);
	xr_drain_fini(&worker.drain);
	xr_module_table_fini(&worker.modules);
	return outcome;
}

/* A jump of the counter that came before this process should not be in its trace. */
static void restart_clocks_after_jump(struct xr_clocks *clocks)
{
	xr_clocks_check(clocks);
	if (clocks->jump_count)
		xr_clocks_init(clocks, clocks->segment_flags);
}

enum xr_worker_exit xr_worker_finish_next(const struct xr_worker_args *args)
{
	static struct worker worker;
	enum xr_worker_exit outcome;

	if (!open_segment(args, &outcome))
		return outcome;
	/* The buffer grows no more, so the worker needs no state for its unused blocks. */
	view.segment.block_count = xr_view_blocks(&view);
	register_in_segment(args->settings);
	worker.args = args;
	worker.said_damage = false;
	if (!worker.modules.view) {
		xr_clocks_init(&worker.clocks, view.identity.flags);
		xr_module_table_init(&worker.modules, &view, true);
		xr_drain_init(&worker.drain, &worker.modules, &worker.clocks, args->settings,
			      args->folder, args->counts);
		worker.drain.part.is_shared = !worker.drain.batch.is_basic;
		begin_or_resume_trace(&worker);
		xr_control_init(&worker.control, &worker.drain, -1);
	} else {
		bool has_same_modules = xr_module_table_rebind(&worker.modules);

		restart_clocks_after_jump(&worker.clocks);
		xr_drain_next_process(&worker.drain, has_same_modules);
		begin_or_resume_trace(&worker);
		xr_control_next_process(&worker.control, has_same_modules);
	}
	atomic_store(&owner_has_ended, true);
	outcome = serve(&worker);
	xr_view_close(&view);
	worker.args = NULL;
	return outcome;
}
