/* locks.c: xrayctl locks: the locks that threads waited for, and who held them. */
#include "analysis/locks.h"

#include "trace/variables.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/reading.h"
#include "xrayctl/ui/caveats.h"
#include "xrayctl/ui/locks.h"
#include "xrayctl/ui/table.h"

#include <inttypes.h>
#include <stdio.h>

enum {
	DEFAULT_TOP = 10,
	DETAILED_LOCKS = 3, /* these three limit only the text */
	LISTED_STACKS = 3,
	STACK_FRAMES = 5,
};

static GPtrArray *functions_of(const struct xr_node *node)
{
	GPtrArray *functions = g_ptr_array_new();

	for (; node->parent; node = node->parent)
		g_ptr_array_insert(functions, 0, (void *)node->key);
	return functions;
}

/* With the process, if the trace has several. */
static char *describe(const struct xr_lock *lock)
{
	g_autofree char *name = xr_variable_name(lock->process, lock->address);

	return lock->process->trace->processes->len == 1
		       ? g_steal_pointer(&name)
		       : g_strdup_printf("%s in %s[%u]", name, lock->process->program,
					 lock->process->pid);
}

static void add_stack_rows(struct xr_table *table, const char *role, const GPtrArray *stacks)
{
	uint64_t rest_ns = 0, rest_waits = 0;

	for (unsigned i = 0; i < stacks->len; i++) {
		const struct xr_lock_stack *stack = stacks->pdata[i];

		if (i >= LISTED_STACKS) {
			rest_ns += stack->wait_ns;
			rest_waits += stack->waits;
			continue;
		}

		g_autoptr(GPtrArray) functions = functions_of(stack->node);
		g_autofree char *path = xr_path_text(functions, STACK_FRAMES);

		xr_table_add_ns(table, stack->wait_ns);
		xr_table_add_count(table, stack->waits);
		xr_table_addf(table, "%s %s%s", role, *path ? "in " : "outside traced functions",
			      path);
	}
	if (stacks->len <= LISTED_STACKS)
		return;
	xr_table_add_ns(table, rest_ns);
	xr_table_add_count(table, rest_waits);
	xr_table_addf(table, "%s in %u more", role, stacks->len - LISTED_STACKS);
}

static void add_rest_row(struct xr_table *table, uint64_t wait_ns, const char *what)
{
	if (!wait_ns)
		return;
	xr_table_add_ns(table, wait_ns);
	xr_table_add(table, "");
	xr_table_add(table, what);
}

static void print_stacks(const struct xr_lock *lock)
{
	struct xr_table *table = xr_table_new(">waited|>waits|where");
	bool is_condition = lock->type == XR_WAIT_CONDITION;
	g_autofree char *name = describe(lock);
	g_autofree char *safe = xr_text_safe(name);

	printf("\n%s%s%s\n", xr_cli_style(XR_STYLE_BOLD), safe, xr_cli_style(XR_STYLE_PLAIN));
	add_stack_rows(table, "waited", lock->waiters);
	add_stack_rows(table, is_condition ? "until a signal" : "until an unlock", lock->holders);
	add_rest_row(table, lock->waking_ns,
		     is_condition ? "after the signal" : "after the last unlock");
	add_rest_row(table, lock->unknown_ns,
		     is_condition ? "with no signal seen" : "with no unlock seen");
	xr_table_finish(table);
}

static void print_group(const GPtrArray *locks, const char *heading, uint64_t omitted)
{
	g_autofree char *headings = g_strconcat(">waited|>waits|>max|kind|", heading, NULL);
	struct xr_table *table = xr_table_new(headings);

	for (unsigned i = 0; i < locks->len; i++) {
		const struct xr_lock *lock = locks->pdata[i];
		g_autofree char *name = describe(lock);

		xr_table_add_ns(table, lock->wait_ns);
		xr_table_add_count(table, lock->waits);
		xr_table_add_ns(table, lock->max_ns);
		xr_table_add(table, xr_lock_kind(lock->type));
		if (lock->open_waits)
			xr_table_addf(table, "%s  [%" PRIu64 " still waiting]", name,
				      lock->open_waits);
		else
			xr_table_add(table, name);
	}
	xr_table_finish(table);
	if (omitted)
		printf("and %s more: raise --top\n", xr_format_count(omitted).text);
	for (unsigned i = 0; i < MIN(locks->len, DETAILED_LOCKS); i++)
		print_stacks(locks->pdata[i]);
}

static void add_stacks(const GPtrArray *stacks, json_object *array)
{
	for (unsigned i = 0; i < stacks->len; i++) {
		const struct xr_lock_stack *stack = stacks->pdata[i];
		g_autoptr(GPtrArray) functions = functions_of(stack->node);
		json_object *object = xr_json_object(array, NULL);

		xr_json_number(object, "wait_ns", stack->wait_ns);
		xr_json_number(object, "waits", stack->waits);
		xr_path_add_json(functions, xr_json_array(object, "stack"));
	}
}

static void add_group(const GPtrArray *locks, json_object *array)
{
	for (unsigned i = 0; i < locks->len; i++) {
		const struct xr_lock *lock = locks->pdata[i];
		g_autofree char *name = xr_variable_name(lock->process, lock->address);
		g_autofree char *address = g_strdup_printf("%#" PRIx64, lock->address);
		json_object *object = xr_json_object(array, NULL);

		xr_json_string(object, "name", name);
		xr_json_string(object, "address", address);
		xr_json_string(object, "kind", xr_lock_kind(lock->type));
		xr_json_number(object, "pid", lock->process->pid);
		xr_json_number(object, "waits", lock->waits);
		xr_json_number(object, "unfinished_waits", lock->open_waits);
		xr_json_number(object, "wait_ns", lock->wait_ns);
		xr_json_number(object, "max_ns", lock->max_ns);
		xr_json_number(object, "waking_ns", lock->waking_ns);
		xr_json_number(object, "unknown_ns", lock->unknown_ns);
		add_stacks(lock->waiters, xr_json_array(object, "waiters"));
		add_stacks(lock->holders, xr_json_array(object, "holders"));
	}
}

/* Condition variables are ranked apart: idle threads wait on them for longer than on any lock. */
static GPtrArray *take_group(const struct xr_locks *found, bool conditions, uint64_t top,
			     uint64_t *omitted)
{
	GPtrArray *group = g_ptr_array_new();

	for (unsigned i = 0; i < found->locks->len; i++) {
		struct xr_lock *lock = found->locks->pdata[i];

		if ((lock->type == XR_WAIT_CONDITION) != conditions)
			continue;
		if (!top || group->len < top)
			g_ptr_array_add(group, lock);
		else
			++*omitted;
	}
	return group;
}

static bool has_library_calls(const struct xr_trace *trace)
{
	for (unsigned i = 0; i < trace->functions->len; i++)
		if (xr_is_wait_id(((const struct xr_function *)trace->functions->pdata[i])->id))
			return true;
	return false;
}

static void print(const struct xr_locks *found, const struct xr_trace *trace, uint64_t top,
		  bool json)
{
	uint64_t omitted_locks = 0, omitted_conditions = 0;
	g_autoptr(GPtrArray) locks = take_group(found, false, top, &omitted_locks);
	g_autoptr(GPtrArray) conditions = take_group(found, true, top, &omitted_conditions);

	if (json) {
		json_object *root = json_object_new_object();

		add_group(locks, xr_json_array(root, "locks"));
		add_group(conditions, xr_json_array(root, "conditions"));
		xr_json_number(root, "omitted", omitted_locks + omitted_conditions);
		xr_caveats_add_json(trace, root);
		xr_json_finish(root);
		return;
	}
	if (locks->len)
		print_group(locks, "lock", omitted_locks);
	else
		puts("No wait for a lock is among the selected calls.");
	if (conditions->len) {
		putchar('\n');
		print_group(conditions, "condition variable", omitted_conditions);
	}
	xr_caveats_print(trace);
}

static int show(struct xr_reading *reading, uint64_t top, bool json)
{
	struct xr_locks found = { 0 };
	GError *error = NULL;
	bool good = xr_locks_read(&found, reading->trace, &error);
	int status = xr_reading_check(reading, good, error);

	if (status == XR_EXIT_OK && !has_library_calls(reading->trace)) {
		xr_caveats_say(reading->trace);
		status = xr_cli_fail("the trace has no lock or blocking call; they are recorded "
				     "only with --waits");
	}
	if (status == XR_EXIT_OK)
		print(&found, reading->trace, top, json);
	xr_locks_fini(&found);
	return status;
}

int xr_cmd_locks(int argc, char **argv)
{
	struct xr_reading reading = { 0 };
	uint64_t count = DEFAULT_TOP;
	gboolean json = FALSE;
	g_autofree char *top = NULL;
	const GOptionEntry entries[] = {
		{ "top", 'n', 0, G_OPTION_ARG_FILENAME, &top,
		  "Show this many locks (10); 0 for all", "N" },
		{ "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[TRACE...]",
		"Rank the locks by the time that threads waited for them, and show who held them.",
		entries);
	int status = XR_EXIT_USAGE;

	xr_reading_add_options(&reading, context);
	if (xr_cli_parse(context, &argc, &argv) && xr_cli_count("--top", top, &count))
		status = xr_reading_open(&reading, argv + 1);
	if (status == XR_EXIT_OK)
		status = show(&reading, count, json);
	return xr_reading_finish(&reading, status);
}
