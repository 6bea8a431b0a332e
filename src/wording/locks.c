#include "wording/locks.h"

#include "util/text.h"

enum {
	CAUSE_FRAMES = 4,
	NEGLIGIBLE_SHARE = 10, /* a part under a tenth of the wait is not mentioned */
};

const char *xr_lock_kind(enum xr_wait_type type)
{
	return type == XR_WAIT_MUTEX ? "mutex" : type == XR_WAIT_CONDITION ? "condition" : "rwlock";
}

char *xr_path_text(const GPtrArray *functions, unsigned most)
{
	GString *text = g_string_new(NULL);

	for (unsigned i = 0; i < functions->len; i++) {
		const struct xr_function *function = functions->pdata[i];

		if (i == 0 || i + most > functions->len)
			g_string_append_printf(text, "%s%s", i ? " > " : "", function->short_name);
		else if (i == 1)
			g_string_append(text, " > ...");
	}
	return g_string_free(text, FALSE);
}

static bool is_notable(const struct xr_lock_cause *cause, uint64_t part_ns)
{
	return part_ns > cause->wait_ns / NEGLIGIBLE_SHARE;
}

static void append_thread(GString *text, const struct xr_lock_cause *cause, const char *before_path)
{
	g_autofree char *path = xr_path_text(cause->path, CAUSE_FRAMES);

	g_string_append_printf(text, "thread %u", cause->holder_tid);
	if (*path)
		g_string_append_printf(text, "%s%s", before_path, path);
}

static void append_signal(GString *text, const struct xr_lock_cause *cause)
{
	if (!cause->holder_tid) {
		g_string_append(text, ", and no signal was seen");
		return;
	}
	g_string_append(text, cause->is_exact && !cause->other_holders
				      ? ", signalled by "
				      : ", signalled by others too, but last by ");
	append_thread(text, cause, ", which was in ");
}

static void append_holders(GString *text, const struct xr_lock_cause *cause)
{
	if (!cause->holder_tid) {
		g_string_append(text, "; its holder is unknown, since no unlock was seen");
		return;
	}
	if (!cause->saw_release && !cause->is_exact) {
		g_string_append(text, "; no unlock was seen, but it was held at first by ");
		append_thread(text, cause, ", which was then in ");
		return;
	}
	g_string_append(text, ", held ");
	if (!cause->is_exact || is_notable(cause, cause->wait_ns - cause->held_ns))
		g_string_append_printf(text, "for %s%s ", cause->is_exact ? "" : "up to ",
				       xr_format_ns(cause->held_ns).text);
	g_string_append(text, "by ");
	append_thread(text, cause, " in ");
	if (cause->path->len == 0 && cause->releaser)
		g_string_append_printf(text, ", which unlocked it in %s",
				       cause->releaser->short_name);
	if (is_notable(cause, cause->others_held_ns))
		g_string_append_printf(text, ", and for up to %s by %u other%s",
				       xr_format_ns(cause->others_held_ns).text,
				       cause->other_holders, cause->other_holders == 1 ? "" : "s");
}

char *xr_lock_cause_text(const struct xr_lock_cause *cause)
{
	bool is_condition = cause->type == XR_WAIT_CONDITION;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "waited %s for ", xr_format_ns(cause->wait_ns).text);
	if (is_condition || g_ascii_isdigit(*cause->name))
		g_string_append_printf(text, "%s ", xr_lock_kind(cause->type));
	g_string_append(text, cause->name);
	if (cause->waits > 1)
		g_string_append_printf(text, " (%s times)", xr_format_count(cause->waits).text);
	(is_condition ? append_signal : append_holders)(text, cause);
	if (is_notable(cause, cause->waking_ns))
		g_string_append_printf(
			text, "; %s of that came after the %s", xr_format_ns(cause->waking_ns).text,
			is_condition ? "signal, spent on retaking the mutex or waiting for a CPU"
				     : "last unlock, probably spent waiting for a CPU");
	return g_string_free(text, FALSE);
}
