#include "preload/startup.h"

#include "common/rendezvous.h"
#include "preload/keeper.h"
#include "preload/machine.h"
#include "preload/message.h"
#include "preload/selection.h"
#include "preload/session.h"
#include "preload/signals.h"
#include "preload/state.h"
#include "preload/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

static struct xr_options options;
static char cwd[PATH_MAX];

static void complain(const char *message)
{
	xr_say(XR_OPTIONS_VARIABLE ": %s", message);
}

static void read_options(void)
{
	const char *text = getenv(XR_OPTIONS_VARIABLE);

	xr_options_init(&options);
	if (!text)
		return;
	if (strlen(text) >= XR_OPTIONS_BYTES) {
		complain("ignored, as it is over 2047 bytes; list many functions in an @file");
		return;
	}
	xr_options_parse(&options, text, complain);
	memcpy(xr_config.identity.options, text, strlen(text));
	memcpy(xr_config.selection.words, text, strlen(text));
	for (const struct xr_option_key *key = xr_option_keys; options.help && key->name; key++)
		xr_say("  %s=%-*s %s", key->name, 30 - (int)strlen(key->name), key->value,
		       key->help);
}

/* The program may change directory. Returns false if the result does not fit. */
static bool make_absolute(char absolute[PATH_MAX], const char *path)
{
	bool is_relative = *path != '/';

	return (!is_relative || *cwd == '/') &&
	       snprintf(absolute, PATH_MAX, "%s%s%s", is_relative ? cwd : "",
			is_relative ? "/" : "", path) < PATH_MAX;
}

/* The pid and the start time, which an exec keeps. */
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
	/* That of a program that runs itself again is /proc/self/exe, or a descriptor. */
	if (!program || strncmp(program, "/proc/", 6) == 0 || strncmp(program, "/dev/fd/", 8) == 0)
		program = program_invocation_name;
	snprintf(identity->program, sizeof(identity->program), "%s", basename(program));
	if (strlen(cwd) < sizeof(identity->cwd))
		memcpy(identity->cwd, cwd, strlen(cwd));
	identity->magic = XR_SEGMENT_MAGIC;
	identity->version = XR_SEGMENT_VERSION;
	identity->flags = xr_machine_probe(options.clock);
	identity->buffer_bytes = options.buffer_bytes / XR_PAGE_BYTES * XR_PAGE_BYTES;
	identity->pid = (uint32_t)xr_sys(getpid);
	identity->run = own_run();
}

/* The mapping, which children inherit, keeps the lock that tells the collector to stay. */
static int join_run(int dir_fd, uint64_t collector, bool private)
{
	int fd = xr_run_open(dir_fd, collector);

	if (fd < 0)
		return fd;

	long result = xr_lock_take(fd, XR_LOCK_OWNER, F_RDLCK);

	if (result == 0)
		result = xr_sys(mmap, 0, XR_PAGE_BYTES, PROT_NONE, MAP_SHARED, fd, 0);
	xr_sys(close, fd);
	if (result < 0)
		return (int)result;
	xr_config.collector = collector;
	xr_config.run_mapping = (void *)result;
	if (!private)
		xr_config.identity.run = collector;
	return 0;
}

static int start_private_collector(int dir_fd)
{
	static char out[PATH_MAX];
	char name[XR_NAME_BYTES];
	uint64_t collector;

	if (!make_absolute(out, options.out))
		return -ENAMETOOLONG;

	int fd = xr_run_create(dir_fd, &collector);

	if (fd < 0)
		return fd;

	long result = join_run(dir_fd, collector, true);

	if (result == 0)
		result = xr_keeper_start(fd, collector, out);
	if (result > 0) {
		xr_config.collector_pid = result;
	} else {
		xr_run_name(name, collector);
		xr_sys(unlinkat, dir_fd, name, 0);
	}
	xr_sys(close, fd);
	return result > 0 ? 0 : (int)result;
}

static int find_collector(int dir_fd)
{
	const char *run = getenv(XR_RUN_VARIABLE);

	xr_config.has_collector = true;
	if (run && join_run(dir_fd, strtoull(run, NULL, 16), false) == 0)
		return 0;
	if (xr_daemon_runs(dir_fd, geteuid()) || xr_daemon_runs(dir_fd, 0))
		return 0;
	xr_config.has_collector = !options.no_collector;
	return options.no_collector ? 0 : start_private_collector(dir_fd);
}

static bool meet_collector(void)
{
	long dir_fd =
		make_absolute(xr_config.dir, xr_rendezvous_dir())
			? xr_sys(openat, AT_FDCWD, xr_config.dir, O_PATH | O_DIRECTORY | O_CLOEXEC)
			: -ENAMETOOLONG;
	int error = dir_fd < 0 ? (int)dir_fd : find_collector((int)dir_fd);

	if (dir_fd >= 0)
		xr_sys(close, dir_fd);
	if (error == -ENOENT && dir_fd >= 0)
		xr_say("not tracing: cannot find the xrayd program that belongs to this library");
	else if (error)
		xr_say("not tracing: cannot set up a collector in " XR_DIR_VARIABLE " (%s): %s",
		       xr_rendezvous_dir(), xr_error_text(error));
	return !error;
}

static bool attach(void)
{
	uint64_t mask = xr_sys_block_signals();

	xr_session_generation();

	bool attached = xr_session_attach();

	xr_sys_restore_signals(mask);
	return attached;
}

/* A child normally gets its segment at its first event. One whose sleds may be dormant gets it at
 * once, so that `xrayctl on` can find it. Either way its pid is noted before it can vfork. */
static void after_fork_in_child(void)
{
	xr_session_generation();
	if (xr_config.started && xr_config.selection.policy == XR_POLICY_OFF)
		attach();
}

void xr_startup_begin(void)
{
	if (getauxval(AT_SECURE))
		return;
	xr_sys(getcwd, cwd, sizeof(cwd));
	read_options();
	describe_process(&xr_config.identity);

	long error = xr_sys(madvise, &xr_process, sizeof(xr_process), MADV_WIPEONFORK);

	if (!error)
		error = xr_session_reserve(&xr_process, sizeof(xr_process));
	if (error) {
		xr_say("not tracing: it needs Linux 5.14 or later (madvise: %s)",
		       xr_error_text((int)error));
		return;
	}
	if (!meet_collector())
		return;
	xr_config.exact_cpu = options.exact_cpu;
	xr_config.has_triggers = options.triggers;
	xr_config.waits =
		options.mode != XR_MODE_FLIGHT &&
		(options.when_full ? options.when_full == XR_FULL_WAIT : xr_config.collector != 0);
	xr_config.selection.epoch = 1;
	xr_config.selection.policy = options.start_off ? XR_POLICY_OFF
				     : options.selects ? XR_POLICY_ASK
						       : XR_POLICY_ALL;
	xr_config.started = true;
}

void xr_startup_attach(void)
{
	static bool tried_before;
	bool attached = attach();

	if (tried_before)
		return;
	tried_before = true;
	if (!attached) {
		xr_say("%s: cannot make a segment in %s: %s",
		       xr_process.retry_ns ? "events are lost until this passes" : "not tracing",
		       xr_config.dir, xr_error_text(xr_process.error));
		xr_config.started = xr_process.retry_ns != 0;
	}
	if (!xr_config.started) {
		/* Lets a private collector go. */
		if (xr_config.run_mapping)
			xr_sys(munmap, xr_config.run_mapping, XR_PAGE_BYTES);
		return;
	}
	xr_signals_install();
	pthread_atfork(xr_selection_bequeath, NULL, after_fork_in_child);
}
