#include "analysis/followers.h"

#include "util/slots.h"

/* A follower that looks inside a call that is open. */
struct insider {
	const struct xr_follower *follower;
	uint32_t depth; /* of that call */
	GArray *users;	/* uint64_t: its `user` in that call, and in each one open inside it */
};

struct pass {
	const struct xr_followers *followers;
	GArray *by_function; /* const struct xr_follower *, or NULL */
	GArray *by_thread;   /* GArray of struct insider, outermost first, or NULL */
};

static void clear_insider(void *slot)
{
	g_array_unref(((struct insider *)slot)->users);
}

static void clear_insiders(void *slot)
{
	g_clear_pointer((GArray **)slot, g_array_unref);
}

static GArray *insiders_on(const struct pass *pass, const struct xr_thread *thread)
{
	GArray **insiders = XR_SLOT(pass->by_thread, GArray *, thread->index);

	if (G_UNLIKELY(!*insiders))
		*insiders = xr_slots_new(sizeof(struct insider), clear_insider);
	return *insiders;
}

static const struct xr_follower *follower_of(const struct pass *pass, const struct xr_call *call)
{
	return *XR_SLOT(pass->by_function, const struct xr_follower *, call->function_index);
}

static uint64_t *user_at(const struct insider *insider, uint32_t depth)
{
	return XR_SLOT(insider->users, uint64_t, depth - insider->depth);
}

/* Runs the follower's `enter`, and returns the `user` that it set. */
static uint64_t enter(const struct pass *pass, const struct xr_follower *follower,
		      struct xr_thread *thread, struct xr_call *call, uint64_t callers_user)
{
	if (call->depth)
		xr_call_parent(call)->user = callers_user;
	call->user = 0;
	pass->followers->visitor->enter(follower->data, thread, call);
	return call->user;
}

static void take_entry(void *data, struct xr_thread *thread, struct xr_call *call)
{
	const struct pass *pass = data;
	const struct xr_follower *own = follower_of(pass, call);
	GArray *insiders = insiders_on(pass, thread);

	for (unsigned i = 0; i < insiders->len; i++) {
		const struct insider *insider = &g_array_index(insiders, struct insider, i);
		uint64_t user = enter(pass, insider->follower, thread, call,
				      *user_at(insider, call->depth - 1));

		*user_at(insider, call->depth) = user;
		own = own == insider->follower ? NULL : own;
	}
	if (!own)
		return;

	uint64_t user = enter(pass, own, thread, call, 0);

	if (pass->followers->looks_inside(own->data, thread)) {
		struct insider insider = { own, call->depth, xr_slots_new(sizeof(user), NULL) };

		*user_at(&insider, call->depth) = user;
		g_array_append_val(insiders, insider);
	}
}

static void take_exit(void *data, struct xr_thread *thread, struct xr_call *call)
{
	const struct pass *pass = data;
	const struct xr_follower *own = follower_of(pass, call);
	GArray *insiders = insiders_on(pass, thread);

	for (unsigned i = 0; i < insiders->len; i++) {
		const struct insider *insider = &g_array_index(insiders, struct insider, i);

		call->user = *user_at(insider, call->depth);
		pass->followers->visitor->exit(insider->follower->data, thread, call);
		own = own == insider->follower ? NULL : own;
		if (insider->depth == call->depth)
			g_array_set_size(insiders, i);
	}
	call->user = 0;
	if (own)
		pass->followers->visitor->exit(own->data, thread, call);
}

static void take_stray_exit(void *data, struct xr_thread *thread, const struct xr_call *call)
{
	const struct pass *pass = data;
	const struct xr_follower *own = follower_of(pass, call);

	if (own)
		pass->followers->visitor->stray_exit(own->data, thread, call);
}

static void take_marker(void *data, struct xr_thread *thread, const struct xr_marker *marker)
{
	const struct pass *pass = data;
	const GArray *insiders = insiders_on(pass, thread);

	for (unsigned i = 0; i < insiders->len; i++)
		pass->followers->visitor->marker(
			g_array_index(insiders, struct insider, i).follower->data, thread, marker);
}

static void take_silence(void *data, struct xr_thread *thread, const struct xr_function *function,
			 uint64_t duration_ns)
{
	const struct pass *pass = data;
	const GArray *insiders = insiders_on(pass, thread);

	for (unsigned i = 0; pass->followers->visitor->after_tail && i < insiders->len; i++)
		pass->followers->visitor->after_tail(
			g_array_index(insiders, struct insider, i).follower->data, thread, function,
			duration_ns);
}

static bool wants(void *data, const struct xr_function *function)
{
	return *XR_SLOT(((struct pass *)data)->by_function, const struct xr_follower *,
			function->index);
}

bool xr_followers_read(const struct xr_followers *followers, struct xr_trace *trace, GError **error)
{
	const struct xr_call_visitor visitor = { take_entry,
						 take_exit,
						 take_stray_exit,
						 .marker = take_marker,
						 .after_tail = take_silence,
						 .wants = followers->visitor->wants ? wants : NULL,
						 .wanted_periods =
							 followers->visitor->wanted_periods };
	g_autoptr(GArray) by_function = xr_slots_new(sizeof(void *), NULL);
	g_autoptr(GArray) by_thread = xr_slots_new(sizeof(void *), clear_insiders);
	struct pass pass = { followers, by_function, by_thread };

	for (unsigned i = 0; i < followers->count; i++)
		*XR_SLOT(by_function, const struct xr_follower *,
			 followers->list[i].function->index) = &followers->list[i];
	return xr_calls_read(trace, &visitor, &pass, error);
}
