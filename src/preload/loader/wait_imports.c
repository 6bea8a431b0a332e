#include "preload/loader/wait_imports.h"

#include "preload/event/session.h"
#include "preload/event/waits.h"
#include "preload/loader/imports.h"
#include "preload/loader/message.h"
#include "preload/loader/slot_uses.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

/* What _FORTIFY_SOURCE turns some calls into, and the name that the source code had. */
static const char *const aliases[][2] = {
	{ "__read_chk", "read" },	  { "__pread_chk", "pread" },
	{ "__pread64_chk", "pread64" },	  { "__recv_chk", "recv" },
	{ "__recvfrom_chk", "recvfrom" }, { "__poll_chk", "poll" },
	{ "__ppoll_chk", "ppoll" },	  { "__open_2", "open" },
	{ "__open64_2", "open64" },	  { "__openat_2", "openat" },
	{ "__openat64_2", "openat64" },
};

/* The imports that have more than six arguments. */
static const char *const with_stack_arguments[] = {
	"syscall", "getnameinfo", "gethostbyname2_r", "gethostbyaddr_r", "__recvfrom_chk",
};

enum {
	ALIASES = sizeof(aliases) / sizeof(*aliases),
	MOST_RULES = XR_MAX_WAIT_CALLS + ALIASES,
};

static struct xr_import_rule rules[MOST_RULES];
static size_t rule_count;

static struct xr_import_rule *find_rule(const char *name)
{
	for (struct xr_import_rule *rule = rules; rule < rules + rule_count; rule++) {
		if (*rule->name == *name && strcmp(rule->name, name) == 0)
			return rule;
	}
	return NULL;
}

static void make_rules(void)
{
	rule_count = 0;
	for (uint32_t i = 0; i < XR_MAX_WAIT_CALLS && xr_wait_calls[i].name; i++) {
		enum xr_wait_type type = xr_wait_calls[i].type;
		uint64_t mask = xr_wait_contention_mask(type);

		rules[rule_count++] = (struct xr_import_rule){
			xr_wait_calls[i].name,
			type == XR_WAIT_RWLOCK_UNLOCK ? xr_rwlock_unlock_stub : xr_wait_stub,
			mask << 32 | i, .tests_first = mask != 0
		};
	}
	for (size_t i = 0; i < ALIASES; i++) {
		rules[rule_count] = *find_rule(aliases[i][1]);
		rules[rule_count++].name = aliases[i][0];
	}
	for (size_t i = 0; i < sizeof(with_stack_arguments) / sizeof(*with_stack_arguments); i++)
		find_rule(with_stack_arguments[i])->data |= XR_WAIT_HAS_STACK_ARGUMENTS;
}

static void append_name(char list[XR_MESSAGE_BYTES], const char *name)
{
	size_t length = strlen(list);

	snprintf(list + length, XR_MESSAGE_BYTES - length, "%s%s", length ? ", " : "", name);
}

/* A function's address must not change, since the program may compare it. But code that is built
 * with -fno-plt calls through the same kind of slot that it takes addresses from. This allows the
 * slots that the image only calls through, and lists the other functions in `pointed_to`. */
static void allow_call_slots(const struct xr_image *image, char pointed_to[XR_MESSAGE_BYTES])
{
	static struct xr_import_rule *slot_rules[MOST_RULES];
	static struct xr_slot_use uses[MOST_RULES];
	struct xr_import_walk walk = { 0 };
	size_t count = 0;

	while (xr_image_next_import(image, &walk) && count < MOST_RULES) {
		struct xr_import_rule *rule =
			xr_import_is_call_only(walk.relocation) ? NULL : find_rule(walk.name);

		if (rule && !xr_import_is_address(walk.relocation))
			append_name(pointed_to, rule->name); /* a pointer in its data */
		if (!rule || !xr_import_is_address(walk.relocation))
			continue;
		slot_rules[count] = rule;
		uses[count++] =
			(struct xr_slot_use){ .slot = image->bias + walk.relocation->r_offset };
	}
	xr_slot_uses_find(image, uses, count);
	for (size_t i = 0; i < count; i++) {
		if (uses[i].is_called && !uses[i].is_read)
			slot_rules[i]->may_change_address = true;
		else
			append_name(pointed_to, slot_rules[i]->name);
	}
}

bool xr_wait_imports_redirect(const struct xr_image *image, bool is_traced)
{
	const char *object = *image->name ? image->name : "the executable";
	char pointed_to[XR_MESSAGE_BYTES] = "";
	char warning[XR_MESSAGE_BYTES] = "";

	make_rules();
	allow_call_slots(image, pointed_to);

	int error = xr_imports_redirect(image, rules, rule_count);

	if (error == -EAGAIN)
		return false;
	if (error)
		snprintf(warning, sizeof(warning),
			 "cannot redirect the imports of %s (%s), so its blocking calls may be "
			 "missing",
			 object, xr_error_text(error));
	else if (is_traced && *pointed_to)
		snprintf(warning, sizeof(warning),
			 "waits=on misses calls of functions whose address %.200s takes: %.240s",
			 object, pointed_to);
	if (*warning)
		xr_session_warn(warning);
	return true;
}

void xr_wait_imports_restore(const struct xr_image *image)
{
	xr_imports_restore(image, xr_wait_stub);
	xr_imports_restore(image, xr_rwlock_unlock_stub);
}
