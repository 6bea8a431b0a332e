#include "collector/worker/drain.h"

#include "common/loss.h"

#include <sys/stat.h>

enum {
	RELEASE_SHIFT = 16,
	PART_MARGIN_BYTES = 24 << 10, /* about what one more block takes, with its notes */
	BATCH_BYTES = 2 << 20,
	SOURCES_WAIT_MS = 2000,
	SNAPSHOT_SOURCES_WAIT_MS = 200,
};
_Static_assert(XR_MAX_BUFFER_BYTES / XR_BLOCK_BYTES <= 1 << RELEASE_SHIFT,
	       "a release holds an index");

static void announce_progress(struct xr_header *header)
{
	/* Sequentially consistent, and so a release of the drained bits: see wait_for_collector().
	 */
	uint32_t progress = atomic_fetch_add(&header->progress, 1) + 1;

	if (atomic_load(&header->waiters))
		xr_futex_post(&header->progress, progress);
}

/* Sets the block's drained bit if it is closed and fully read. Returns whether the bit changed.
 * Relaxed: the bit is a hint, which the thread that takes the block checks. */
static bool mark_reusable(const struct xr_drain *drain, uint32_t index)
{
	const struct xr_segment *segment = &drain->view->segment;
	struct xr_block *block = &segment->blocks[index];
	_Atomic uint64_t *word = xr_drained_word(segment, index);
	uint64_t bit = UINT64_C(1) << index % 64;

	if (atomic_load_explicit(word, memory_order_relaxed) & bit ||
	    xr_state_phase(atomic_load_explicit(&block->state, memory_order_relaxed)) !=
		    XR_BLOCK_CLOSED ||
	    !xr_block_is_drained(block))
		return false;
	atomic_fetch_or_explicit(word, bit, memory_order_relaxed);
	return true;
}

static void release_blocks(struct xr_drain *drain)
{
	const struct xr_commit *commit = &drain->committed;

	for (uint64_t i = 0; i < commit->releases; i++) {
		uint32_t index = commit->release[i] % (1 << RELEASE_SHIFT);
		uint64_t position = commit->release[i] >> RELEASE_SHIFT;

		if (index >= xr_view_blocks(drain->view))
			continue;
		drain->positions[index] = position;
		/* Release: we have finished copying. Pairs with the fence in claim(). */
		atomic_store_explicit(&drain->view->segment.blocks[index].released, position,
				      memory_order_release);
		mark_reusable(drain, index);
	}
	if (commit->releases)
		announce_progress(drain->view->header);
}

static void publish(struct xr_drain *drain, const struct xr_commit *commit)
{
	struct xr_header *header = drain->view->header;
	uint64_t number = atomic_load_explicit(&header->commits, memory_order_relaxed) + 1;

	/* A reader may still be copying this slot. If it copies any new byte, it must also see that
	 * `commits` has moved on. Pairs with the fence in xr_view_commit(). */
	atomic_thread_fence(memory_order_release);
	header->commit[number % 2] = *commit;
	/* Release: the slot. Pairs with xr_view_commit(). */
	atomic_store_explicit(&header->commits, number, memory_order_release);
	drain->committed = *commit;
	release_blocks(drain);
}

/* Restarts from the last commit, as a new worker does, and as we do after a failed write. */
static void resume(struct xr_drain *drain, const char *open_path)
{
	struct xr_commit commit = drain->committed;

	xr_part_close(&drain->part);
	if (commit.is_open)
		xr_part_repair(&drain->part, open_path, commit.length, &drain->folder,
			       &drain->view->identity);
	commit.part += commit.is_open && commit.length > commit.start;
	commit.is_open = false;
	commit.length = 0;
	publish(drain, &commit);

	xr_encoder_reset(&drain->encoder);
	drain->encoder.resumed = commit.part > 0 || commit.log_epoch > 1;
	drain->encoder.totals = commit.totals;
	drain->encoder.totals.lost += commit.held;
	/* Relaxed: it guards no other data. */
	if (commit.held)
		atomic_fetch_or_explicit(&drain->view->header->loss_causes, XR_LOSS_WORKER_DIED,
					 memory_order_relaxed);
}

static uint64_t series_key(const struct xr_drain *drain)
{
	return drain->view->identity.key + drain->committed.log_epoch +
	       drain->view->header->trace_start.part;
}

static void read_log_request(struct xr_drain *drain)
{
	struct xr_header *header = drain->view->header;
	g_autofree char *prefix = xr_view_text(header->log.prefix);

	header->mode = header->log.mode == XR_MODE_BASIC ? XR_MODE_BASIC : XR_MODE_FLIGHT;
	drain->batch.is_basic = header->mode == XR_MODE_BASIC;
	drain->encoder.keeps_arguments = !drain->batch.is_basic;
	xr_encoder_filter(&drain->encoder, header->log.min_duration_ns, header->log.max_depth);
	xr_part_name_log(&drain->part, prefix, series_key(drain));
}

/* A block whose copy was paused comes again, and keeps its place in the list. */
static void plan_release(struct xr_drain *drain, uint32_t index, uint64_t position)
{
	struct xr_commit *next = &drain->next;
	uint64_t place = 0;

	while (place < next->releases && next->release[place] % (1 << RELEASE_SHIFT) != index)
		place++;
	next->release[place] = position << RELEASE_SHIFT | index;
	next->releases += place == next->releases;
}

/* Threads that were inside an event when the last log closed have finished it since. It belongs to
 * no log. The program records nothing more until we have answered. */
static void discard_unread(struct xr_drain *drain)
{
	for (uint32_t index = xr_view_blocks(drain->view); index--;) {
		uint64_t end = xr_cursor_events(drain->view->segment.blocks[index].cursor);

		if (end <= drain->positions[index])
			continue;
		drain->next = drain->committed;
		drain->next.releases = 0;
		plan_release(drain, index, end);
		publish(drain, &drain->next);
	}
}

void xr_drain_start_log(struct xr_drain *drain, uint32_t epoch)
{
	if (drain->committed.log_epoch)
		discard_unread(drain);
	drain->committed.log_epoch = epoch;
	drain->committed.part = 0;
	drain->committed.totals = (struct xr_totals){ 0 };
	drain->committed.held = 0;
	drain->committed.is_open = false;
	drain->view->header->path[0] = '\0';
	resume(drain, "");
	read_log_request(drain);
}

/* Sets up all but what outlasts a process. */
static void begin_process(struct xr_drain *drain, struct xr_module_table *modules,
			  struct xr_clocks *clocks)
{
	const struct xr_view *view = modules->view;
	g_autofree char *open_path = xr_view_text(view->header->path);

	*drain = (struct xr_drain){
		.view = view,
		.settings = drain->settings,
		.folder = drain->folder,
		.counts = drain->counts,
		.sources = drain->sources,
		.waited = drain->waited,
		.part = drain->part,
		.batch = { modules, clocks, .is_basic = view->header->mode == XR_MODE_BASIC },
		.committed = xr_view_commit(view),
		.positions = g_new0(uint64_t, view->segment.block_count),
	};
	xr_block_order_init(&drain->blocks, view, drain->positions);
	xr_encoder_init(&drain->encoder, &drain->batch);
	xr_pending_notes_init(&drain->pending);
	for (uint32_t index = xr_view_blocks(view); index--;)
		drain->positions[index] = view->segment.blocks[index].released;
	if (!(view->identity.flags & XR_SEGMENT_LINKED))
		drain->committed.log_epoch = 0;
	if (drain->committed.log_epoch)
		read_log_request(drain);
	resume(drain, open_path);
}

static void end_process(struct xr_drain *drain)
{
	xr_scheduler_fini(&drain->scheduler);
	xr_pending_notes_fini(&drain->pending);
	xr_encoder_fini(&drain->encoder);
	xr_batch_fini(&drain->batch);
	xr_block_order_fini(&drain->blocks);
	g_free(drain->positions);
}

void xr_drain_init(struct xr_drain *drain, struct xr_module_table *modules,
		   struct xr_clocks *clocks, const struct xr_settings *settings,
		   struct xr_folder folder, struct xr_worker_counts *counts)
{
	*drain = (struct xr_drain){ .settings = settings, .folder = folder, .counts = counts };
	xr_source_notes_init(&drain->sources, modules);
	xr_part_init(&drain->part, settings->compress);
	begin_process(drain, modules, clocks);
}

void xr_drain_fini(struct xr_drain *drain)
{
	xr_part_fini(&drain->part);
	xr_source_notes_fini(&drain->sources);
	end_process(drain);
}

void xr_drain_next_process(struct xr_drain *drain, bool has_same_modules)
{
	struct xr_module_table *modules = drain->batch.modules;
	struct xr_clocks *clocks = drain->batch.clocks;

	end_process(drain);
	xr_source_notes_forget_process(&drain->sources);
	if (!has_same_modules) {
		xr_source_notes_fini(&drain->sources);
		xr_source_notes_init(&drain->sources, modules);
	}
	begin_process(drain, modules, clocks);
}

static uint64_t rotate_bytes(const struct xr_drain *drain)
{
	uint64_t share_bytes =
		atomic_load_explicit(&drain->counts->part_bytes, memory_order_relaxed);

	/* A program's own log is one file. Callers add a margin, which must not wrap. */
	if (drain->committed.log_epoch)
		return INT64_MAX;
	return CLAMP(share_bytes ? share_bytes : UINT64_MAX, XR_LEAST_PART_BYTES,
		     drain->settings->rotate_bytes);
}

static void start_part(struct xr_drain *drain)
{
	const struct xr_identity *identity = &drain->view->identity;
	const struct xr_trace_start start = drain->view->header->trace_start;
	struct stat status = { 0 };

	fstat(drain->view->fd, &status);
	drain->before_part = drain->committed.totals;
	drain->causes_in_part = 0;

	const uint64_t process[XR_PROCESS_NUMBERS] = {
		[XR_PROCESS_KEY] = series_key(drain),
		[XR_PROCESS_RUN] = identity->run,
		[XR_PROCESS_PID] = identity->pid,
		[XR_PROCESS_PPID] = identity->ppid,
		[XR_PROCESS_UID] = status.st_uid,
		[XR_PROCESS_PART] = drain->committed.part - start.part,
		[XR_PROCESS_START_NS] = identity->start_ns,
		[XR_PROCESS_START_TSC] = identity->start_tsc,
		[XR_PROCESS_MODE] = drain->view->header->mode == XR_MODE_FLIGHT,
		[XR_PROCESS_CLOCK] = !!(identity->flags & XR_SEGMENT_MONOTONIC),
		[XR_PROCESS_EVENTS_BEFORE] = drain->before_part.events - start.totals.events,
		[XR_PROCESS_LOST_BEFORE] = drain->before_part.lost - start.totals.lost,
		[XR_PROCESS_EVENT_PS] = drain->batch.clocks->event_ps,
		[XR_PROCESS_STEP_TICKS] = drain->batch.clocks->step_ticks,
	};

	drain->batch.is_shared = drain->part.is_shared;
	drain->batch.continues_file =
		xr_part_continues_file(&drain->part, rotate_bytes(drain) - PART_MARGIN_BYTES);
	xr_batch_start(&drain->batch, process);
	xr_encoder_start_part(&drain->encoder);
}

static void start_batch(struct xr_drain *drain)
{
	if (drain->part.fd < 0)
		start_part(drain);
	else
		xr_batch_start(&drain->batch, NULL);
	xr_pending_notes_append_to(&drain->pending, &drain->batch, drain->part.fd < 0);
	drain->next = drain->committed;
	drain->next.releases = 0;
	if (drain->part.fd < 0)
		drain->next.start = drain->next.length =
			drain->batch.continues_file ? drain->part.length : 0;
}

/* The name is committed first, so that the next worker finds the file. */
static int create_part(struct xr_drain *drain, GError **error)
{
	struct xr_header *header = drain->view->header;
	struct xr_commit commit = drain->committed;

	xr_part_name(&drain->part, &drain->folder, &drain->view->identity, commit.part);
	/* If the folder's path does not fit, the name alone still serves a collector with the same
	 * folder. */
	g_strlcpy(header->path,
		  strlen(drain->part.path) < sizeof(header->path)
			  ? drain->part.path
			  : strrchr(drain->part.path, '/') + 1,
		  sizeof(header->path));
	commit.is_open = true;
	commit.start = commit.length = drain->next.start;
	commit.releases = 0;
	publish(drain, &commit);
	return xr_part_create(&drain->part, &drain->folder, error);
}

static void count(_Atomic uint64_t *counter, uint64_t amount)
{
	atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

uint32_t xr_drain_loss_causes(const struct xr_drain *drain)
{
	struct xr_header *header = drain->view->header;

	/* The causes of the losses that we have seen. Pairs with the fence in xr_session_blame().
	 */
	atomic_thread_fence(memory_order_acquire);
	return atomic_load_explicit(&header->loss_causes, memory_order_relaxed) &
	       ~(header->mode == XR_MODE_FLIGHT ? (uint32_t)XR_LOSS_BY_DESIGN : 0);
}

/* Each part that counts a loss also says why. */
static void explain_loss(struct xr_drain *drain)
{
	uint32_t causes = xr_drain_loss_causes(drain) & ~drain->causes_in_part;
	struct xr_bytes notes = { 0 };

	drain->causes_in_part |= causes;
	for (const char *message; (message = xr_loss_next_message(&causes));)
		xr_bytes_put_note(
			&notes,
			&(struct xr_note){ XR_NOTE_WARNING, 0, NULL, message, strlen(message) + 1 },
			0);
	xr_batch_add_process_notes(&drain->batch, &notes);
	g_free(notes.data);
}

static int write_batch(struct xr_drain *drain, enum xr_part_state state, enum xr_backlog backlog,
		       GError **error)
{
	const struct xr_totals *totals = &drain->encoder.totals;
	const uint64_t numbers[XR_TOTALS_NUMBERS] = {
		[XR_TOTALS_EVENTS] = totals->events - drain->before_part.events,
		[XR_TOTALS_LOST] = totals->lost - drain->before_part.lost,
		[XR_TOTALS_FILTERED] = totals->filtered - drain->before_part.filtered,
		[XR_TOTALS_SUPPRESSED_TRIGGERS] =
			drain->pending.suppressed_triggers - drain->suppressed_before_part,
		[XR_TOTALS_STATE] = state,
	};
	struct xr_commit *next = &drain->next;
	int result = drain->part.fd < 0 ? create_part(drain, error) : 0;

	if (numbers[XR_TOTALS_LOST])
		explain_loss(drain);
	xr_scheduler_append_to(&drain->scheduler, &drain->batch);
	xr_source_notes_append_to(&drain->sources, &drain->batch, false);
	xr_batch_finish(&drain->batch, numbers);
	if (!result)
		result = xr_part_append(&drain->part, &drain->batch, backlog, error);
	if (result == -EEXIST) {
		/* Only a damaged commit names a part twice. The file that is there is left alone.
		 */
		drain->committed.is_open = false;
		drain->committed.part++;
	}
	if (result) {
		resume(drain, drain->part.path);
		return result;
	}
	if (state != XR_PART_OPEN)
		xr_part_append_index(&drain->part);
	if (drain->batch.is_basic && totals->lost != next->totals.lost)
		xr_part_stamp_loss(&drain->part, numbers[XR_TOTALS_LOST]);
	count(&drain->counts->events, totals->events - next->totals.events);
	count(&drain->counts->lost, totals->lost - next->totals.lost);
	count(&drain->counts->bytes, drain->part.length - next->length);
	next->totals = *totals;
	next->held = drain->encoder.held;
	next->is_open = state == XR_PART_OPEN;
	next->length = next->is_open ? drain->part.length : 0;
	next->part += !next->is_open;
	publish(drain, next);
	xr_pending_notes_clear(&drain->pending);
	xr_scheduler_clear(&drain->scheduler);
	drain->view->header->noted_tsc = drain->pending.switched_tsc;
	if (state != XR_PART_OPEN) {
		xr_part_close(&drain->part);
		drain->suppressed_before_part = drain->pending.suppressed_triggers;
	}
	return 0;
}

static bool batch_is_full(const struct xr_drain *drain)
{
	size_t size = drain->batch.head.size + drain->batch.body.size;

	return drain->next.releases == XR_COMMIT_BLOCKS ||
	       (drain->next.releases &&
		(size >= BATCH_BYTES ||
		 drain->next.length + size + PART_MARGIN_BYTES >= rotate_bytes(drain)));
}

static void fill_batch(struct xr_drain *drain)
{
	struct xr_block_copy *copy;

	while (!batch_is_full(drain) && (copy = xr_block_order_next(&drain->blocks))) {
		drain->encoder.saw_loss |= drain->blocks.missed_some;
		xr_encoder_add(&drain->encoder, copy);
		plan_release(drain, copy->index, xr_block_copy_position(copy));
	}
	xr_encoder_end_adding(&drain->encoder);
	drain->encoder.saw_loss |= drain->blocks.missed_some;
	if (drain->monitor)
		xr_monitor_poll(drain->monitor);
}

/* A process that died while it claimed a block leaves one whose events cannot be read. */
static void count_claimed_as_lost(struct xr_drain *drain, uint32_t *index)
{
	for (; *index < xr_view_blocks(drain->view) && !batch_is_full(drain); ++*index) {
		struct xr_block *block = &drain->view->segment.blocks[*index];
		uint64_t end = xr_cursor_events(block->cursor);

		if (xr_state_phase(block->state) == XR_BLOCK_CLAIMED &&
		    end > drain->positions[*index]) {
			drain->encoder.totals.lost += end - drain->positions[*index];
			plan_release(drain, *index, end);
		}
	}
}

/* Marks as reusable the blocks that closed after they were drained, and notes any loss for threads
 * whose earlier events we have not seen. */
static void scan_blocks(struct xr_drain *drain, uint64_t dropped)
{
	uint32_t used = xr_view_blocks(drain->view);
	bool marked = false;

	drain->encoder.saw_loss |= dropped > drain->committed.dropped || drain->committed.held;
	for (uint32_t index = 0; index < used; index++) {
		marked |= mark_reusable(drain, index);
		drain->encoder.saw_loss |=
			drain->view->segment.blocks[index].label.base > drain->positions[index];
	}
	if (marked)
		announce_progress(drain->view->header);
}

static uint64_t unread_blocks(const struct xr_drain *drain)
{
	return xr_block_order_left(&drain->blocks) +
	       (atomic_load(&drain->view->header->sequence) - drain->blocks.sequence);
}

static enum xr_backlog backlog_of(const struct xr_drain *drain)
{
	const struct xr_view *view = drain->view;
	uint64_t behind = unread_blocks(drain);
	bool may_lose = view->options.when_full ? view->options.when_full == XR_FULL_OVERWRITE
						: drain->settings->collector == 0;

	if (view->header->mode == XR_MODE_FLIGHT || behind < xr_view_room(view) / 8)
		return XR_BACKLOG_SMALL;
	return may_lose && behind > xr_view_room(view) / 3 ? XR_BACKLOG_CRITICAL
							   : XR_BACKLOG_GROWING;
}

/* How many blocks are left for busy threads. Each thread keeps one open, however idle it is, and
 * only a buffer that may grow makes up for those. */
static uint32_t spare_blocks(const struct xr_view *view)
{
	const uint32_t used = view->identity.growth_bytes ? 0 : xr_view_blocks(view);
	uint32_t spare = xr_view_room(view);

	for (uint32_t index = 0; index < used && spare; index++)
		spare -= xr_state_phase(view->segment.blocks[index].state) == XR_BLOCK_OPEN;
	return spare;
}

/* Whether a running program's events pile up, or it waits for a free block or for our answer. */
static bool program_needs_worker(const struct xr_drain *drain, uint32_t spare)
{
	const struct xr_header *header = drain->view->header;

	return header->waiters || header->choice.asked != header->choice.answered ||
	       (header->mode != XR_MODE_FLIGHT && unread_blocks(drain) >= MAX(spare / 8, 1));
}

/* Gives the lookup of source lines time to end, so that the part needs neither the program's files
 * nor another part. It stops waiting if the program needs us. Returns how long it slept. */
static int64_t wait_for_sources(struct xr_drain *drain, enum xr_drain_level level, int64_t limit_us)
{
	const uint32_t spare = spare_blocks(drain->view);
	int64_t start_us = g_get_monotonic_time(), waited_us = 0;

	while (xr_source_notes_append_to(&drain->sources, &drain->batch, true) &&
	       (level == XR_DRAIN_FINAL || !program_needs_worker(drain, spare)) &&
	       waited_us < limit_us) {
		g_usleep(G_TIME_SPAN_MILLISECOND / 2);
		xr_scheduler_read(&drain->scheduler);
		waited_us = g_get_monotonic_time() - start_us;
	}
	return waited_us;
}

/* For a part after which more events are waiting: those of the next part, or of the next process in
 * a shared file. There can be thousands of such parts, so their waits have one limit together. */
static void wait_for_sources_between_parts(struct xr_drain *drain, enum xr_drain_level level)
{
	int64_t minute = g_get_monotonic_time() / G_TIME_SPAN_MINUTE;

	if (drain->waited.minute != minute)
		drain->waited = (struct xr_sources_wait){ minute, 0 };
	drain->waited.total_us += wait_for_sources(
		drain, level, SOURCES_WAIT_MS * G_TIME_SPAN_MILLISECOND - drain->waited.total_us);
}

static void wait_for_last_sources(struct xr_drain *drain, enum xr_drain_level level)
{
	bool is_snapshot = level == XR_DRAIN_CLOSE && drain->view->header->mode == XR_MODE_FLIGHT;
	int64_t limit_ms = is_snapshot ? SNAPSHOT_SOURCES_WAIT_MS : SOURCES_WAIT_MS;

	if (drain->part.is_shared)
		wait_for_sources_between_parts(drain, level);
	else
		wait_for_sources(drain, level, limit_ms * G_TIME_SPAN_MILLISECOND);
}

/* Closes a part that is full. A running flight recorder would overwrite its oldest events while we
 * waited. */
static int rotate(struct xr_drain *drain, enum xr_drain_level level, GError **error)
{
	start_batch(drain);
	if (level == XR_DRAIN_FINAL || drain->view->header->mode != XR_MODE_FLIGHT)
		wait_for_sources_between_parts(drain, level);
	return write_batch(drain, XR_PART_CLOSED, XR_BACKLOG_SMALL, error);
}

static bool part_is_full(const struct xr_drain *drain)
{
	return drain->part.fd >= 0 &&
	       (drain->part.length + PART_MARGIN_BYTES >= rotate_bytes(drain) ||
		xr_part_was_deleted(&drain->part));
}

/* A process with no events gets no file, unless the library has warned of what it does not trace.
 */
static bool is_worth_writing(const struct xr_drain *drain)
{
	return drain->part.fd >= 0 || drain->next.releases ||
	       drain->pending.has_new_lasting_warning ||
	       memcmp(&drain->encoder.totals, &drain->committed.totals, sizeof(struct xr_totals)) !=
		       0;
}

int xr_drain_run(struct xr_drain *drain, enum xr_drain_level level, GError **error)
{
	static const enum xr_part_state end_states[] = {
		[XR_DRAIN_CLOSE] = XR_PART_CLOSED,
		[XR_DRAIN_FINAL] = XR_PART_FINAL,
	};
	uint64_t dropped =
		atomic_load_explicit(&drain->view->header->dropped, memory_order_relaxed);
	uint32_t claimed_at = level == XR_DRAIN_FINAL ? 0 : UINT32_MAX;
	bool has_sources = xr_source_notes_poll(&drain->sources, drain->scheduler.is_wanted);
	bool is_last = false;
	int result = 0;

	xr_block_order_scan(&drain->blocks);
	drain->was_busy = xr_block_order_left(&drain->blocks);
	scan_blocks(drain, dropped);
	/* The worker's share of --max-total has shrunk. A part that is merely full waits, since it
	 * may be the last. */
	if (drain->part.fd >= 0 && drain->part.length > rotate_bytes(drain) + PART_MARGIN_BYTES)
		result = rotate(drain, level, error);
	if (level == XR_DRAIN_STREAM && !drain->was_busy && dropped <= drain->committed.dropped &&
	    (drain->part.fd < 0 || !(xr_pending_notes_any(&drain->pending) || has_sources ||
				     xr_scheduler_needs_write(&drain->scheduler))))
		return result;
	while (!result && !is_last) {
		if (xr_block_order_left(&drain->blocks) && part_is_full(drain)) {
			result = rotate(drain, level, error);
			continue;
		}
		start_batch(drain);
		fill_batch(drain);
		count_claimed_as_lost(drain, &claimed_at);
		if (dropped > drain->next.dropped) {
			drain->encoder.totals.lost += dropped - drain->next.dropped;
			drain->next.dropped = dropped;
		}
		is_last = !xr_block_order_left(&drain->blocks) &&
			  claimed_at >= xr_view_blocks(drain->view);
		if (is_last)
			xr_encoder_forget_dead_threads(&drain->encoder);
		if (is_last && level >= XR_DRAIN_FLUSH)
			xr_encoder_release(&drain->encoder);
		if (is_last && level >= XR_DRAIN_CLOSE && is_worth_writing(drain))
			wait_for_last_sources(drain, level);
		if (is_worth_writing(drain))
			result = write_batch(drain, is_last ? end_states[level] : XR_PART_OPEN,
					     backlog_of(drain), error);
	}
	return result;
}

void xr_drain_close_damaged(struct xr_drain *drain)
{
	if (drain->part.fd < 0)
		return;
	start_batch(drain);
	write_batch(drain, XR_PART_CLOSED, XR_BACKLOG_SMALL, NULL);
}
