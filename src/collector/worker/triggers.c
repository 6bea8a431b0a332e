#include "collector/worker/triggers.h"

#include "common/units.h"
#include "symbols/names.h"
#include "tracee/filter.h"

struct trigger_rule {
	struct xr_pattern *glob;
	uint64_t limit_ticks;
};

static void free_rule(void *rule)
{
	xr_pattern_free(((struct trigger_rule *)rule)->glob);
}

static uint64_t limit_of(void *user, uint32_t id)
{
	const struct xr_triggers *triggers = user;
	const struct xr_module_file *file = xr_module_table_find(triggers->modules, id);
	uint64_t address = xr_module_file_address(file, id);
	struct xr_function_names *names =
		file->binary	    ? xr_names_from_binary(file->binary, address)
		: xr_is_wait_id(id) ? xr_names_new(xr_module_file_symbol(file, id), NULL)
				    : NULL;
	uint64_t limit_ticks = 0;

	if (!names)
		return 0;
	xr_names_set_place(names, file->path, address);
	for (guint i = 0; i < triggers->rules->len; i++) {
		const struct trigger_rule *rule =
			&g_array_index(triggers->rules, struct trigger_rule, i);

		xr_pattern_resolve(rule->glob, xr_module_table_names(triggers->modules));
		if ((!limit_ticks || rule->limit_ticks < limit_ticks) &&
		    (xr_is_wait_id(id) ? xr_glob_matches(rule->glob->text, names->symbol)
				       : xr_pattern_matches(rule->glob, names)))
			limit_ticks = rule->limit_ticks;
	}
	xr_names_unref(names);
	return limit_ticks;
}

static void fire(struct xr_triggers *triggers, const struct xr_overlong_call *call)
{
	const uint64_t numbers[XR_TRIGGER_NUMBERS] = {
		[XR_TRIGGER_FUNCTION] = call->id,
		[XR_TRIGGER_TID] = call->tid,
		[XR_TRIGGER_START_TSC] = call->start_tsc,
		[XR_TRIGGER_END_TSC] = call->end_tsc,
	};

	xr_pending_notes_trigger(triggers->pending, numbers);
	triggers->fired = true;
}

static void on_slow(void *user, const struct xr_overlong_call *call)
{
	struct xr_triggers *triggers = user;

	if (xr_clocks_jumped_during(triggers->clocks, call->start_tsc, call->end_tsc))
		return;
	/* A cooldown does not outlast a restart of the counter. */
	if (call->end_tsc < triggers->quiet_until_tsc &&
	    triggers->quiet_until_tsc - call->end_tsc <= 2 * triggers->cooldown_ticks) {
		triggers->pending->suppressed_triggers++;
		return;
	}
	triggers->quiet_until_tsc = call->end_tsc + triggers->cooldown_ticks;
	fire(triggers, call);
}

void xr_triggers_request(struct xr_triggers *triggers, uint32_t tid, uint64_t tsc)
{
	fire(triggers, &(struct xr_overlong_call){ 0, tid, tsc, tsc });
}

void xr_triggers_init(struct xr_triggers *triggers, struct xr_monitor *monitor,
		      struct xr_pending_notes *pending, const struct xr_clocks *clocks)
{
	const char *words = monitor->modules->view->identity.options;
	struct xr_option_word word;

	*triggers = (struct xr_triggers){ monitor->modules, pending,
					  .rules = g_array_new(FALSE, FALSE,
							       sizeof(struct trigger_rule)) };
	triggers->clocks = clocks;
	g_array_set_clear_func(triggers->rules, free_rule);
	while (xr_options_next(&words, &word)) {
		uint64_t limit_ns;
		size_t glob_bytes;

		if (word.fault || strcmp(word.key, "trigger") != 0 ||
		    xr_options_trigger(word.value, &glob_bytes, &limit_ns))
			continue;

		uint64_t limit_ticks = xr_clocks_ticks_in(clocks, limit_ns);
		g_autofree char *glob = g_strndup(word.value, glob_bytes);
		struct trigger_rule rule = { xr_pattern_new(glob, XR_BY_SHORT_NAME),
					     MAX(limit_ticks, 1) };

		g_array_append_val(triggers->rules, rule);
	}
	if (triggers->rules->len == 0)
		return;
	triggers->cooldown_ticks =
		xr_clocks_ticks_in(clocks, XR_TRIGGER_COOLDOWN_MS * XR_NS_PER_MS);
	monitor->limit_of = limit_of;
	monitor->on_slow = on_slow;
	monitor->user = triggers;
}

void xr_triggers_fini(struct xr_triggers *triggers)
{
	g_array_unref(triggers->rules);
}

void xr_triggers_check(const struct xr_triggers *triggers, GString *report)
{
	for (guint i = 0; i < triggers->rules->len; i++)
		xr_glob_check("trigger",
			      g_array_index(triggers->rules, struct trigger_rule, i).glob,
			      triggers->modules, triggers->modules->view->options.waits, report);
}
