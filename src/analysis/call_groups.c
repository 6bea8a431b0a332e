#include "analysis/call_groups.h"

#include "analysis/value_text.h"

static void free_group(void *pointer)
{
	struct xr_call_group *group = pointer;

	g_free(group->text);
	json_object_put(group->json);
	xr_histogram_fini(&group->durations);
	g_free(group);
}

void xr_call_groups_init(struct xr_call_groups *groups, const char *name)
{
	*groups = (struct xr_call_groups){
		.name = name,
		.groups = g_ptr_array_new_with_free_func(free_group),
		.by_text = g_hash_table_new(g_str_hash, g_str_equal),
		.budget = XR_HISTOGRAM_BUDGET,
		.values = g_array_new(FALSE, FALSE, sizeof(struct xr_value)),
		.text = g_string_new(NULL),
	};
}

void xr_call_groups_fini(struct xr_call_groups *groups)
{
	g_string_free(groups->text, TRUE);
	g_array_unref(groups->values);
	g_hash_table_unref(groups->by_text);
	g_ptr_array_unref(groups->groups);
}

static struct xr_call_group *new_group(struct xr_call_groups *groups, enum xr_group_kind kind,
				       const char *text)
{
	struct xr_call_group *group = g_new(struct xr_call_group, 1);

	*group = (struct xr_call_group){ kind, g_strdup(text), .first_ns = UINT64_MAX };
	g_ptr_array_add(groups->groups, group);
	return group;
}

static struct xr_call_group *group_of(struct xr_call_groups *groups, const struct xr_value *value)
{
	xr_value_append(g_string_truncate(groups->text, 0), value);

	struct xr_call_group *group = g_hash_table_lookup(groups->by_text, groups->text->str);

	if (group)
		return group;
	if (g_hash_table_size(groups->by_text) == XR_MAX_GROUPS ||
	    groups->text_bytes >= XR_MAX_GROUP_TEXT_BYTES) {
		if (!groups->others)
			groups->others = new_group(groups, XR_GROUP_OTHERS, "(other values)");
		return groups->others;
	}
	group = new_group(groups, XR_GROUP_VALUE, groups->text->str);
	group->json = xr_value_json(value);
	group->state = value->state;
	groups->text_bytes += groups->text->len;
	g_hash_table_insert(groups->by_text, group->text, group);
	return group;
}

static void count_in(struct xr_call_groups *groups, struct xr_call_group *group,
		     const struct xr_line *call)
{
	if (group->last_call == groups->calls)
		return;
	group->last_call = groups->calls;
	group->calls++;
	group->first_ns = MIN(group->first_ns, call->start_ns);
	if (!(call->flags & XR_CALL_PARTIAL))
		xr_histogram_add(&group->durations, call->total_ns, &groups->budget);
}

bool xr_call_groups_add(void *data, const struct xr_found_call *call)
{
	struct xr_call_groups *groups = data;
	GArray *values = groups->values;

	groups->calls++;
	xr_found_call_lookup(call, groups->name, values);
	for (unsigned i = 0; i < values->len; i++)
		count_in(groups, group_of(groups, &g_array_index(values, struct xr_value, i)),
			 &call->line);
	groups->is_known |= values->len != 0;
	if (values->len)
		return true;
	if (!groups->missing)
		groups->missing = new_group(groups, XR_GROUP_MISSING, "(none)");
	count_in(groups, groups->missing, &call->line);
	return true;
}

static int earliest_first(const void *left, const void *right)
{
	const struct xr_call_group *a = *(void *const *)left, *b = *(void *const *)right;

	return (a->first_ns > b->first_ns) - (a->first_ns < b->first_ns);
}

static int longest_first(const void *left, const void *right)
{
	const struct xr_call_group *a = *(void *const *)left, *b = *(void *const *)right;

	return a->p99_ns != b->p99_ns ? (a->p99_ns < b->p99_ns) - (a->p99_ns > b->p99_ns)
				      : earliest_first(left, right);
}

void xr_call_groups_sort(struct xr_call_groups *groups, enum xr_call_order order)
{
	for (unsigned i = 0; i < groups->groups->len; i++) {
		struct xr_call_group *group = groups->groups->pdata[i];

		group->p99_ns = xr_histogram_percentile(&group->durations, 99);
	}
	g_ptr_array_sort(groups->groups,
			 order == XR_LONGEST_FIRST ? longest_first : earliest_first);
}
