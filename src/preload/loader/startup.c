#include "preload/loader/startup.h"

#include "common/install.h"
#include "common/rendezvous.h"
#include "preload/event/dispatch.h"
#include "preload/event/session.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"
#include "preload/loader/attached.h"
#include "preload/loader/collector.h"
#include "preload/loader/fork_check.h"
#include "preload/loader/machine.h"
#include "preload/loader/message.h"
#include "preload/loader/objects.h"
#include "preload/loader/signals.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>

static struct xr_options options;

static void complain(const char *message)
{
	xr_say(XR_OPTIONS_VARIABLE ": %s", message);
}

static void read_options(void)
{
	const char *text =
		xr_attached_options() ? xr_attached_options() : getenv(XR_OPTIONS_VARIABLE);

	xr_options_init(&options);
	if (!text)
		return;
	if (strlen(text) >= XR_OPTIONS_BYTES) {
		complain("over 2047 bytes, so taken as start=off; list many functions in an @file");
		options.start_off = true;
		return;
	}
	xr_options_parse(&options, text, complain);
	memcpy(xr_config.identity.options, text, strlen(text));
	memcpy(xr_selection_copy.selection.words, text, strlen(text));
	for (const struct xr_option_key *key = xr_option_keys; options.help && key->name; key++)
		xr_say("  %s=%-*s %s", key->name, 30 - (int)strlen(key->name), key->value,
		       key->help);
}

bool xr_startup_absolute(char absolute[PATH_MAX], const char *path)
{
	size_t length = 0;

	if (*path != '/') {
		if (xr_sys(getcwd, absolute, PATH_MAX - 1) < 0 || *absolute != '/')
			return false;
		length = strlen(absolute);
		absolute[length++] = '/';
	}
	return (size_t)snprintf(absolute + length, PATH_MAX - length, "%s", path) <
	       PATH_MAX - length;
}

/* Shrinks the buffer to fit RLIMIT_FSIZE, and to leave the program most of RLIMIT_AS. */
static uint64_t fit_to_limits(uint64_t buffer_bytes)
{
	struct rlimit file_size = { RLIM_INFINITY, RLIM_INFINITY };
	struct rlimit space = file_size;

	xr_sys(getrlimit, RLIMIT_FSIZE, &file_size);
	xr_sys(getrlimit, RLIMIT_AS, &space);
	buffer_bytes = MIN(MIN(buffer_bytes, XR_MAX_BUFFER_BYTES),
			   MIN(file_size.rlim_cur, space.rlim_cur / 32));
	return MAX(buffer_bytes, XR_MIN_BUFFER_BYTES) / XR_PAGE_BYTES * XR_PAGE_BYTES;
}

/* Unless the user has capped it, the buffer may grow to the largest size that there is. */
static void size_buffer(struct xr_identity *identity, uint64_t buffer_bytes)
{
	uint64_t most_bytes = options.caps_buffer ? 0 : fit_to_limits(XR_MAX_BUFFER_BYTES);

	identity->buffer_bytes = buffer_bytes;
	identity->growth_bytes = most_bytes - MIN(most_bytes, buffer_bytes);
}

/* Identifies this process across exec, by its pid and its start time. */
static uint64_t own_run(void)
{
	enum {
		FIELDS_BEFORE_START = 20
	};
	char status[512];

	xr_read_text("/proc/self/stat", status, sizeof(status));

	const char *field = strrchr(status, ')');

	for (int i = 0; field && i < FIELDS_BEFORE_START; i++)
		field = strchr(field + 1, ' ');
	return (field ? strtoull(field, NULL, 10) : xr_sys_clock_ns(CLOCK_BOOTTIME)) << 22 |
	       xr_config.identity.pid;
}

static void describe_process(struct xr_identity *identity)
{
	const char *program = (const char *)getauxval(AT_EXECFN);
	size_t length =
		xr_read_text("/proc/self/cmdline", identity->command, sizeof(identity->command));

	for (size_t i = 0; i + 1 < length; i++) {
		if (!identity->command[i])
			identity->command[i] = ' ';
	}
	/* A program that executes itself again does so through /proc/self/exe or a descriptor. */
	if (!program || strncmp(program, "/proc/", 6) == 0 || strncmp(program, "/dev/fd/", 8) == 0)
		program = program_invocation_name;
	snprintf(identity->program, sizeof(identity->program), "%s", basename(program));
	xr_sys(getcwd, identity->cwd, sizeof(identity->cwd));
	identity->magic = XR_SEGMENT_MAGIC;
	identity->version = XR_SEGMENT_VERSION;
	identity->flags = xr_machine_probe(&options);
	size_buffer(identity, fit_to_limits(options.buffer_bytes));
	identity->pid = (uint32_t)xr_sys(getpid);
	identity->run = own_run();
}

static bool attach(void)
{
	uint64_t mask = xr_sys_block_signals();

	xr_session_init_process();

	bool attached = xr_session_attach();

	xr_sys_restore_signals(mask);
	return attached;
}

/* A child normally gets its segment at its first event. It gets it at once if some of its sleds may
 * be dormant, or if xrayctl has switched its parent, so that xrayctl can find it while it is idle.
 * Either way its pid is noted before it can vfork.
 *
 * A dormant child of an attached process is the exception. Its segment might never have a collector
 * to delete it, and xrayctl can attach to the child. */
static void after_fork_in_child(void)
{
	const struct xr_patch_selection *selection = &xr_selection_copy.selection;
	bool must_be_found = xr_attached_options()
				     ? selection->policy != XR_POLICY_OFF
				     : selection->policy != XR_POLICY_ALL || selection->number > 1;

	/* A wiped page that is read before it is written takes two page faults. */
	xr_process.pid = (uint32_t)xr_sys(getpid);
	xr_session_init_process();
	if (xr_config.started && !xr_config.linked && must_be_found)
		attach();
}

static bool find_collector(void)
{
	static char out[PATH_MAX];

	if (!xr_startup_absolute(xr_config.dir, xr_rendezvous_dir()) ||
	    !xr_startup_absolute(out, options.out)) {
		xr_say("not tracing: the current directory has been deleted, or its path is too "
		       "long");
		return false;
	}
	return xr_collector_find_or_start(options.no_collector && !xr_config.linked ? NULL : out,
					  xr_config.linked);
}

/* When the first process of a PID namespace ends, the kernel kills all the others. */
static void warn_of_first_process(void)
{
	if (xr_config.identity.pid == 1 && xr_config.collector_pid &&
	    options.mode == XR_MODE_FLIGHT)
		xr_say("this is PID 1, so a crash would kill its collector too. Run it under "
		       "xrayctl "
		       "record, or keep " XR_DIR_VARIABLE
		       " (%s) for the next start to finish the trace",
		       xr_config.dir);
}

void xr_startup_begin(bool is_needed)
{
	const char *preloads = getenv("LD_PRELOAD");

	if (getauxval(AT_SECURE))
		return;
	read_options();
	describe_process(&xr_config.identity);
	if (!xr_machine_prepare_memory())
		return;
	xr_config.linked = is_needed && !(preloads && strstr(preloads, XR_LIBRARY));
	xr_config.identity.flags |= xr_config.linked ? XR_SEGMENT_LINKED : 0;
	if (xr_attached_options())
		xr_config.identity.flags |= XR_SEGMENT_ATTACHED;
	else if (!xr_config.linked && !find_collector())
		return;
	warn_of_first_process();
	xr_config.exact_cpu = options.exact_cpu;
	xr_config.has_triggers = options.triggers && !xr_config.linked;
	xr_config.waits =
		options.mode != XR_MODE_FLIGHT &&
		(options.when_full ? options.when_full == XR_FULL_WAIT : xr_config.collector != 0);
	xr_config.switch_waits = xr_objects_switch_waits;
	xr_config.identity.selection_copy = (uintptr_t)&xr_selection_copy;
	xr_selection_copy.selection.number = xr_selection_copy.selection.words_number = 1;
	xr_selection_copy.selection.policy = options.start_off || xr_config.linked ? XR_POLICY_OFF
					     : options.selects || options.captures ? XR_POLICY_ASK
										   : XR_POLICY_ALL;
	xr_selection_copy.generation = (uintptr_t)&xr_process.generation;
	if (options.waits && xr_selection_copy.selection.policy != XR_POLICY_OFF)
		xr_selection_copy.selection.waits = xr_wait_set_all();
	for (int kind = 0; xr_config.linked && kind < XR_HANDLER_KINDS; kind++)
		xr_dispatch_set((enum xr_handler_kind)kind, NULL);
	xr_dispatch_record(!xr_config.linked);
	xr_config.started = true;
}

/* Returns false if tracing cannot work. */
static bool attach_first(void)
{
	if (!attach()) {
		xr_say("%s: cannot make a segment in %s: %s",
		       xr_process.retry_ns ? "events are lost until this passes" : "not tracing",
		       xr_config.dir, xr_error_text(xr_process.error));
		if (!xr_process.retry_ns) {
			xr_collector_release();
			return false;
		}
	}
	xr_signals_install_flush();
	xr_signals_install_bus_error();
	xr_fork_check_init();
	pthread_atfork(xr_fork_check, NULL, after_fork_in_child);
	return true;
}

void xr_startup_attach(void)
{
	static bool tried_before;

	if (xr_config.linked || xr_attached_options())
		return;
	if (tried_before)
		attach();
	else
		xr_config.started = attach_first();
	xr_config.records = xr_config.started;
	tried_before = true;
}

bool xr_startup_for_xrayctl(void)
{
	uint32_t failed = XR_FAILED;

	/* An earlier xrayctl may have given a folder that would not do. */
	atomic_compare_exchange_strong(&xr_process.attachment, &failed, XR_DETACHED);
	if (!attach()) {
		xr_say("it cannot make a segment in %s: %s", xr_config.dir,
		       xr_error_text(xr_process.error));
		return false;
	}
	if (!xr_config.has_collector) {
		xr_signals_install_bus_error();
		xr_fork_check_init();
		pthread_atfork(xr_fork_check, NULL, after_fork_in_child);
	}
	xr_config.has_collector = true;
	xr_config.records = true;
	return true;
}

bool xr_startup_record(uint64_t buffer_bytes)
{
	if (xr_config.has_collector)
		return attach();
	size_buffer(&xr_config.identity,
		    MAX(fit_to_limits(buffer_bytes), xr_config.identity.buffer_bytes));
	return find_collector() && attach_first() && xr_header();
}
