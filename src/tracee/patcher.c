#include "tracee/patcher.h"

#include "common/bitmap.h"
#include "common/test_point.h"
#include "patcher/lock.h"
#include "tracee/clock.h"
#include "tracee/patch_lock.h"
#include "tracee/procfs.h"
#include "tracee/remote.h"
#include "tracee/stacks.h"
#include "util/errors.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	PATIENCE_MS = 1000,
	HURRIED_PATIENCE_MS = 20,
	CORE_SYNC_MS = 5000, /* it waits for every core, which a busy machine can make slow */
	MAX_RUNS = 3,
};

/* One module to switch. */
struct patch_task {
	struct xr_module_file *file;
	struct xr_target target;
	struct xr_patch_change change;
	GArray *value_plans; /* which `change` points into */
	uint32_t applied_before;
	bool is_prepared;
	bool is_done;
	bool has_failed;
};

/* The parent fills this in, so that the patcher matches no names while it holds the lock. It is in
 * shared memory, where the parent finds the results even if the patcher is killed. */
struct patch_plan {
	const struct xr_patch_state *state;
	unsigned flags;
	bool is_finished;
	int result;
	char message[XR_MESSAGE_BYTES];
	uint64_t tsc;
	struct xr_wait_set old_waits; /* that were recorded until this switch */
	struct xr_stacks *stacks;
	size_t size_bytes;
	guint count;
	struct patch_task tasks[]; /* and after them, three bitmaps for each */
};

/* --- In the patcher */

/* Keeps the first failure. Returns whether `result` is a success. */
static bool check(struct patch_plan *plan, int result, GError **error)
{
	if (result && result != -ESTALE && !plan->result) {
		g_strlcpy(plan->message, (*error)->message, sizeof(plan->message));
		plan->result = result;
	}
	g_clear_error(error);
	return result == 0;
}

static int fail_to_patch(const struct patch_task *task, int result, GError **error)
{
	return xr_fail(error, -result, "cannot patch %s: %s", task->file->path,
		       g_strerror(-result));
}

static int publish(const struct xr_view *view, const struct xr_patch_selection *selection,
		   GError **error)
{
	struct xr_patch_selection *slot = &view->header->selection[selection->number % 2];

	if (view->header->selection_number + 1 == selection->number) {
		/* A reader that copies any new byte of the slot must see that the number has moved
		 * on. Pairs with the fence in read_selection(). */
		atomic_thread_fence(memory_order_release);
		*slot = *selection;
		/* Release: the slot and the muted ids. Pairs with read_selection() in
		 * patch_state.c. */
		atomic_store(&view->header->selection_number, selection->number);
	}
	if (view->header->selection_number == selection->number &&
	    slot->policy == selection->policy && slot->muted == selection->muted &&
	    strncmp(slot->words, selection->words, sizeof(slot->words)) == 0)
		return 0;
	return xr_fail(error, EBUSY, "another xrayctl has just switched process %u; try again",
		       view->pid);
}

static int install_value_plans(const struct patch_task *task, struct xr_remote *remote,
			       GError **error)
{
	uint64_t table =
		remote->view->identity.selection_copy + offsetof(struct xr_selection_copy, plans);
	int result = xr_patch_install_plans(table, &remote->code, &task->change);

	if (result == -ENOBUFS)
		return xr_fail(error, ENOBUFS,
			       "cannot patch %s: `args` has named %d different functions or lists "
			       "of values since the process started, which is the limit",
			       task->file->path, XR_MAX_PLANS);
	return result ? fail_to_patch(task, result, error) : 0;
}

/* The slow part, which does not change what the program does. */
static void prepare(struct patch_plan *plan, struct xr_remote *remote)
{
	_Atomic uint32_t *needs_core_sync = &remote->view->header->needs_core_sync;
	bool must_sync = atomic_exchange(needs_core_sync, true);
	GError *error = NULL;

	for (struct patch_task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
		struct xr_patch_change *change = &task->change;
		int result = xr_remote_locate(remote, task->file, &task->target, &error);
		int prepared = 0;

		/* The program may have loaded the module again since the plan was made. */
		if (task->file->shared->applied != task->applied_before)
			change->scope = NULL;
		task->applied_before = task->file->shared->applied;
		if (!result && !change->scope)
			result = install_value_plans(task, remote, &error);
		if (!result && change->on && !change->scope)
			prepared = xr_patch_prepare(&task->target, &remote->code, change->wanted);
		if (prepared < 0)
			result = fail_to_patch(task, prepared, &error);
		must_sync |= prepared != 0;
		task->has_failed = result && result != -ESTALE;
		task->is_prepared = check(plan, result, &error);
	}
	xr_test_point("prepared");
	xr_patcher_extend(CORE_SYNC_MS);
	if (must_sync)
		xr_patch_sync_cores();
	xr_patcher_extend(XR_PATCHER_STALL_MS);
	atomic_store(needs_core_sync, false);
}

static int switch_module(struct patch_plan *plan, struct patch_task *task, struct xr_remote *remote,
			 GError **error)
{
	const struct xr_clocks clocks = { .segment_flags = remote->view->identity.flags };
	struct xr_header *header = remote->view->header;
	struct xr_patch_change *change = &task->change;
	uint32_t patched = task->file->shared->patched;
	unsigned writes_before = remote->writes;
	int result = xr_remote_set_applied(remote, task->file, XR_APPLIED_PARTLY, patched);

	if (!result)
		result = xr_patch_apply(&task->target, &remote->code, change);
	if (remote->writes != writes_before || task->applied_before == XR_APPLIED_PARTLY) {
		if (!plan->tsc && task->applied_before != XR_APPLIED_PARTLY)
			header->earlier_switch_tsc = header->switched_tsc;
		header->switched_tsc = plan->tsc = xr_clocks_ticks(&clocks);
	} else if (result) {
		xr_remote_set_applied(remote, task->file, task->applied_before, patched);
	}
	task->is_done = result == 0;
	if (!result)
		result = xr_remote_set_applied(
			remote, task->file, plan->state->selection.number,
			change->live + (change->scope ? patched - change->was_live : 0));
	return result ? fail_to_patch(task, result, error) : 0;
}

/* One module with sleds is enough to try. For a module with hooks, we write only to data. */
static int gain_write_access(const struct patch_plan *plan, struct xr_remote *remote,
			     GError **error)
{
	struct xr_target target;

	for (guint i = 0; i < plan->count; i++) {
		if (xr_remote_locate(remote, plan->tasks[i].file, &target, NULL) == 0 &&
		    !target.is_hooked && target.island)
			return xr_remote_gain_write_access(remote, &target, error);
	}
	return 0;
}

/* This alone switches the blocking library calls. */
static int copy_selection(struct patch_plan *plan, struct xr_remote *remote, GError **error)
{
	const struct xr_clocks clocks = { .segment_flags = remote->view->identity.flags };
	const struct xr_patch_selection *selection = &plan->state->selection;
	struct xr_wait_set old_waits;
	int result = xr_remote_copy_selection(remote, selection, &old_waits, error);

	if (result || memcmp(&old_waits, &selection->waits, sizeof(old_waits)) == 0)
		return result;
	plan->old_waits = old_waits;
	remote->view->header->switched_tsc = plan->tsc = xr_clocks_ticks(&clocks);
	return 0;
}

static void switch_process(struct patch_plan *plan, struct xr_remote *remote)
{
	const struct xr_patch_selection *selection = &plan->state->selection;
	GError *error = NULL;

	xr_test_point("locked");
	if (!check(plan, gain_write_access(plan, remote, &error), &error) ||
	    !check(plan, publish(remote->view, selection, &error), &error))
		return;
	xr_test_point("published");
	if (!check(plan, copy_selection(plan, remote, &error), &error))
		return;
	prepare(plan, remote);
	if (plan->stacks)
		xr_stacks_stop_threads(plan->stacks);
	for (struct patch_task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
		if (task->is_prepared)
			task->has_failed =
				!check(plan, switch_module(plan, task, remote, &error), &error);
	}
	xr_test_point("switched");
}

static G_NORETURN void be_patcher(struct patch_plan *plan)
{
	const struct xr_view *view = plan->state->modules->view;
	unsigned patience_ms = plan->flags & XR_PATCHER_HURRIED ? HURRIED_PATIENCE_MS : PATIENCE_MS;
	struct xr_remote remote;
	GError *error = NULL;
	sigset_t signals;

	/* Ctrl-C and Ctrl-Z are for the parent. SIGBUS is how a truncated segment shows. */
	sigfillset(&signals);
	sigdelset(&signals, SIGBUS);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	prctl(PR_SET_NAME, "xrayd-patcher");
	xr_remote_init(&remote, view, plan->state->memory_fd);
	remote.code.write_singly = xr_procfs_is_traced(view->pid);
	if (check(plan, xr_patcher_lock(view, patience_ms, &error), &error)) {
		switch_process(plan, &remote);
		xr_patch_lock_release(&view->header->patch_lock);
		if (plan->stacks)
			xr_stacks_unwind(plan->stacks);
	}
	plan->is_finished = true;
	_exit(0);
}

/* --- In its parent */

/* The modules that are behind, without those that the program has unloaded unannounced. */
static GPtrArray *find_modules(const struct xr_patch_state *state)
{
	GPtrArray *files = g_ptr_array_new();
	struct xr_remote remote;
	struct xr_target target;

	xr_module_table_refresh(state->modules);
	xr_remote_init(&remote, state->modules->view, state->memory_fd);
	for (guint i = 0; i < state->modules->entries->len; i++) {
		struct xr_module_file *file = xr_module_table_at(state->modules, i);

		if (xr_patch_state_is_behind(state, file) &&
		    xr_remote_locate(&remote, file, &target, NULL) != -ESTALE)
			g_ptr_array_add(files, file);
	}
	xr_remote_fini(&remote);
	return files;
}

static void plan_task(struct patch_task *task, const struct xr_patch_state *state,
		      struct xr_module_file *file, uint8_t *bitmaps)
{
	const struct xr_patch_selection *next = &state->selection;
	const struct xr_patch_selection *last =
		&state->modules->view->header->selection[(next->number - 1) % 2];
	g_autofree uint8_t *wanted = xr_patch_state_wanted(state, file);
	size_t size = xr_bitmap_bytes(file->ids);

	*task = (struct patch_task){ .file = file, .applied_before = file->shared->applied };
	task->change = (struct xr_patch_change){ .on = next->policy != XR_POLICY_OFF,
						 .wanted = memcpy(bitmaps, wanted, size),
						 .switched_off = bitmaps + size };
	task->value_plans = xr_patch_state_plans(state, file);
	task->change.routes = true;
	task->change.plans = (struct xr_plan *)task->value_plans->data;
	task->change.plan_count = task->value_plans->len;
	/* The program is over its budget while we mute, so visit only the newly muted functions. */
	if (next->words_number != next->number && task->applied_before == next->number - 1) {
		xr_patch_state_muted(state, file, last->muted, bitmaps + 2 * size);
		task->change.scope = bitmaps + 2 * size;
	}
}

/* Returns NULL with errno set. */
static struct patch_plan *make_plan(const struct xr_patch_state *state, unsigned flags,
				    const GPtrArray *files)
{
	size_t at = sizeof(struct patch_plan) + files->len * sizeof(struct patch_task);
	size_t size = at;

	for (guint i = 0; i < files->len; i++)
		size += 3 * xr_bitmap_bytes(((struct xr_module_file *)files->pdata[i])->ids);

	struct patch_plan *plan =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (plan == MAP_FAILED)
		return NULL;
	*plan = (struct patch_plan){ state, flags, .size_bytes = size, .count = files->len };
	for (guint i = 0; i < files->len; i++) {
		plan_task(&plan->tasks[i], state, files->pdata[i], (uint8_t *)plan + at);
		at += 3 * xr_bitmap_bytes(plan->tasks[i].file->ids);
	}
	return plan;
}

static void add_results(const struct patch_plan *plan, struct xr_switch_result *result)
{
	result->tsc = MAX(result->tsc, plan->tsc);
	xr_switch_result_add_waits(result, &plan->old_waits, &plan->state->selection.waits);
	for (const struct patch_task *task = plan->tasks; task < plan->tasks + plan->count;
	     task++) {
		const struct xr_patch_change *change = &task->change;

		if (task->has_failed)
			task->file->failed_words = plan->state->selection.words_number;
		if (task->is_done && change->on && !change->scope)
			result->unknown_sleds += change->unknown_sleds;
		if (task->is_done && task->applied_before == XR_APPLIED_PARTLY) {
			xr_switch_result_add_whole(result, plan->state, task->file);
			continue;
		}
		xr_switch_result_add_off(result, task->file, change->switched_off);
		if (task->is_done)
			result->on_count += xr_module_file_count(task->file, change->live) -
					    xr_module_file_count(task->file, change->stayed_live);
	}
}

/* Returns -EINTR if the patcher was killed. */
static int run_once(const struct xr_patch_state *state, unsigned flags, const GPtrArray *files,
		    struct xr_switch_result *result, GError **error)
{
	uint32_t pid = state->modules->view->pid;
	struct patch_plan *plan = make_plan(state, flags, files);
	pid_t patcher = -1;
	int status;

	if (plan && (!(flags & XR_PATCHER_STACKS) || (plan->stacks = xr_stacks_new(state))))
		patcher = fork();
	if (patcher == 0)
		be_patcher(plan);
	if (patcher < 0) {
		status = xr_fail(error, EAGAIN, "cannot start a patcher for process %u: %s", pid,
				 g_strerror(errno));
	} else {
		TEMP_FAILURE_RETRY(waitpid(patcher, NULL, 0));
		add_results(plan, result);
		status = !plan->is_finished ? -EINTR
			 : plan->result	    ? xr_fail(error, -plan->result, "%s", plan->message)
					    : 0;
	}
	if (plan && plan->stacks) {
		result->stacks = xr_stacks_by_thread(plan->stacks, &result->stacks_fault);
		xr_stacks_free(plan->stacks);
	}
	for (guint i = 0; plan && i < plan->count; i++)
		g_array_unref(plan->tasks[i].value_plans);
	if (plan)
		munmap(plan, plan->size_bytes);
	return status;
}

/* It runs another patcher after one was killed, and for modules that were loaded while the plan was
 * being made. Only the first may stop the threads: later, they have recorded events. */
static int run_until_applied(struct xr_patch_state *state, unsigned flags,
			     struct xr_switch_result *result, GError **error)
{
	const struct xr_view *view = state->modules->view;
	int status = 0;

	for (int runs = 0; runs < MAX_RUNS && (!status || status == -EINTR); runs++) {
		g_autoptr(GPtrArray) files = find_modules(state);

		if (files->len == 0 && view->header->selection_number == state->selection.number)
			return 0;
		status = run_once(state, runs ? flags & ~XR_PATCHER_STACKS : flags, files, result,
				  error);
	}
	return status == -EINTR ? xr_fail(error, EAGAIN,
					  "cannot patch process %u: the patcher stalled or was "
					  "killed, %d times",
					  view->pid, MAX_RUNS)
				: status;
}

int xr_patcher_run(struct xr_patch_state *state, unsigned flags, struct xr_switch_result *result,
		   GError **error)
{
	const struct xr_view *view = state->modules->view;

	if (state->memory_fd < 0)
		state->memory_fd = xr_procfs_open_memory(view->pid, view->fd, error);

	int status = state->memory_fd < 0 ? state->memory_fd
					  : run_until_applied(state, flags, result, error);

	xr_patch_state_refresh(state);
	return status;
}
