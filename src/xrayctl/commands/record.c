/* record.c: xrayctl record: runs a command with the library preloaded, and collects its trace.
 * With -p it traces a running process instead: see record_process.h. */
#include "collector/supervisor/supervisor.h"
#include "common/install.h"
#include "tracee/args.h"
#include "tracee/executable.h"
#include "tracee/program_files.h"
#include "util/switches.h"
#include "util/text.h"
#include "xrayctl/commands/commands.h"
#include "xrayctl/commands/live.h"
#include "xrayctl/commands/record_process.h"
#include "xrayctl/ui/cli.h"

#include <inttypes.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	EXIT_CANNOT_RUN = 126,
	EXIT_NOT_FOUND = 127,
	MAX_KEYS = 32
};

/* Each key of XRAYD_OPTIONS is also a flag. These are their values, as in xr_option_keys. */
static char **values[MAX_KEYS];

static void add_key_flags(GOptionContext *context, GStringChunk *names)
{
	for (int i = 0; xr_option_keys[i].name; i++) {
		const struct xr_option_key *key = &xr_option_keys[i];
		const GOptionEntry entries[] = {
			{ g_strdelimit(g_string_chunk_insert(names, key->name), "_", '-'),
			  strcmp(key->name, "out") == 0 ? 'o' : 0, 0, G_OPTION_ARG_FILENAME_ARRAY,
			  &values[i], key->help,
			  strcmp(key->name, "waits") == 0 ? XR_OPTIONAL_SWITCH : key->value },
			{ 0 },
		};

		if (strcmp(key->name, "help") != 0)
			g_option_context_add_main_entries(context, entries, NULL);
	}
}

/* Appends the flags to `words`, which holds XRAYD_OPTIONS, so that they override the variable.
 * Sets *out to the absolute path of the output folder. */
static int append_flags(GString *words, char **out)
{
	struct xr_options options;
	int status = XR_EXIT_OK;

	for (int i = 0; xr_option_keys[i].name; i++) {
		for (char **value = values[i]; value && *value && status == XR_EXIT_OK; value++)
			status = xr_live_add_option(words, xr_option_keys[i].name, *value);
	}
	xr_options_init(&options);
	xr_options_parse(&options, words->str, NULL);
	*out = g_canonicalize_filename(options.out, NULL);
	if (status != XR_EXIT_OK || strcmp(*out, options.out) == 0)
		return status;
	/* A child that outlives us starts its own collector, perhaps in another directory. */
	return xr_live_add_option(words, "out", *out);
}

static int set_environment(const char *words, uint64_t collector)
{
	const char *others = g_getenv("LD_PRELOAD");
	g_autofree char *run = g_strdup_printf("%016" PRIx64, collector);
	g_autofree char *dir = g_canonicalize_filename(xr_rendezvous_dir(), NULL);
	char library[PATH_MAX];

	if (xr_install_find_library("/proc/self/exe", library))
		return xr_cli_fail("cannot find " XR_LIBRARY ", which is installed with xrayctl");
	if (strpbrk(library, ": "))
		return xr_cli_fail("LD_PRELOAD cannot name %s, which has a space or a colon; "
				   "install xrayd elsewhere",
				   library);

	g_autofree char *preload =
		others && *others ? g_strconcat(others, ":", library, NULL) : g_strdup(library);
	/* The library's default for this loses to a program's own __asan_default_options(). */
	g_autofree char *asan = g_strjoin(":", XR_ASAN_OPTIONS, g_getenv("ASAN_OPTIONS"), NULL);

	g_setenv("LD_PRELOAD", preload, TRUE);
	g_setenv("ASAN_OPTIONS", asan, TRUE);
	g_setenv(XR_OPTIONS_VARIABLE, words, TRUE);
	g_setenv(XR_RUN_VARIABLE, run, TRUE);
	g_setenv(XR_DIR_VARIABLE, dir, TRUE);
	return XR_EXIT_OK;
}

static void restore_signals(void *mask)
{
	sigprocmask(SIG_SETMASK, mask, NULL);
}

static int start_command(struct xr_supervisor *supervisor, char **command)
{
	g_autoptr(GError) error = NULL;

	if (g_spawn_async(NULL, command, NULL,
			  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				  G_SPAWN_CHILD_INHERITS_STDIN | G_SPAWN_LEAVE_DESCRIPTORS_OPEN,
			  restore_signals, &supervisor->old_mask, &supervisor->command, &error))
		return XR_EXIT_OK;
	xr_cli_say("%s", error->message);
	return error->code == G_SPAWN_ERROR_NOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static void explain_no_segment(const char *program)
{
	g_autofree char *cause = xr_executable_explain_untraced(program);

	xr_cli_say("nothing was traced: %s", cause);
}

static void explain_no_events(const struct xr_metrics *metrics, const char *out)
{
	struct xr_options options;

	xr_options_init(&options);
	xr_options_parse(&options, g_getenv(XR_OPTIONS_VARIABLE), NULL);
	if (metrics->bytes)
		xr_cli_say("no event was written; 'xrayctl info %s' says why", out);
	else if (options.start_off)
		xr_cli_say("no traced function ran: with start=off, that takes 'xrayctl on'");
	else if (options.selects)
		xr_cli_say("no traced function ran, of those that only= and skip= select");
	else
		xr_cli_say("no traced function ran; clang gives sleds to small functions only with "
			   "-fxray-instruction-threshold=1");
}

static void summarise(const struct xr_supervisor *supervisor, const char *program)
{
	const struct xr_worker_table *workers = &supervisor->workers;
	struct xr_metrics metrics = xr_worker_table_metrics(workers);

	if (workers->own_segments == 0)
		explain_no_segment(program);
	else if (workers->unfinished)
		xr_cli_say("the trace is incomplete: the next collector will finish it from %s",
			   xr_rendezvous_dir());
	else if (metrics.events == 0 && metrics.lost == 0)
		explain_no_events(&metrics, supervisor->settings->out);
	else
		xr_cli_say("%s events (%s) in %s", xr_format_count(metrics.events).text,
			   xr_format_bytes(metrics.bytes).text, supervisor->settings->out);
}

static int run(struct xr_supervisor *supervisor, const char *words, char **command)
{
	int status = set_environment(words, supervisor->settings->collector);

	if (status == XR_EXIT_OK)
		status = start_command(supervisor, command);
	if (status != XR_EXIT_OK)
		return status;
	xr_supervisor_run(supervisor);
	summarise(supervisor, command[0]);
	status = supervisor->command_status;
	if (WIFSIGNALED(status))
		xr_cli_say("%s was killed: %s", command[0], g_strsignal(WTERMSIG(status)));
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int record(struct xr_settings *settings, const char *words, char **command)
{
	g_autoptr(GError) error = NULL;
	struct xr_supervisor supervisor;
	int dir_fd = xr_directory_open(&error);

	if (dir_fd < 0)
		return xr_cli_fail("%s", error->message);

	int run_fd = xr_run_create(dir_fd, &settings->collector);

	if (run_fd < 0) {
		close(dir_fd);
		return xr_cli_fail("cannot write to " XR_DIR_VARIABLE " (%s): %s",
				   xr_rendezvous_dir(), g_strerror(-run_fd));
	}

	int status = xr_supervisor_open(&supervisor, settings, dir_fd, run_fd, &error)
			     ? xr_cli_fail("%s", error->message)
			     : run(&supervisor, words, command);

	xr_supervisor_close(&supervisor);
	return status;
}

/* The library can only warn, since it never stops a program. `program` is NULL with -p. */
static int check_args(const char *words, const char *program)
{
	g_autoptr(GError) error = NULL;
	struct xr_options options = { 0 };

	xr_options_parse(&options, words, NULL);
	if (options.captures && options.mode == XR_MODE_BASIC)
		return xr_cli_usage(
			"a basic log cannot hold values; use --args with another --mode");
	if (!options.captures || !program)
		return XR_EXIT_OK;

	g_autoptr(GPtrArray) paths = xr_program_files_of_command(program);

	return xr_args_check_files(words, paths, &error) ? xr_cli_fail("%s", error->message)
							 : XR_EXIT_OK;
}

static int check_targets(struct xr_record_targets *targets, const char *duration, bool has_command)
{
	if (!targets->pids && !has_command)
		return xr_cli_usage("give the command to run, or -p PID");
	if (targets->pids && has_command)
		return xr_cli_usage("give either a command or -p; for several processes, -p 12,34");
	if (!targets->pids && (duration || targets->with_children))
		return xr_cli_usage("--for and --children go with -p");
	if (!xr_cli_duration("--for", duration, &targets->for_ns))
		return XR_EXIT_USAGE;
	return duration && !targets->for_ns ? xr_cli_usage("--for takes a time above 0")
					    : XR_EXIT_OK;
}

int xr_cmd_record(int argc, char **argv)
{
	static struct xr_record_targets targets;
	g_autofree char *duration = NULL;
	const GOptionEntry entries[] = {
		{ "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &targets.pids,
		  "Trace this running process, and leave it running; repeatable", "PID" },
		{ "for", 0, 0, G_OPTION_ARG_FILENAME, &duration,
		  "With -p: stop after this long, and not at Ctrl-C alone", "TIME" },
		{ "children", 0, 0, G_OPTION_ARG_NONE, &targets.with_children,
		  "With -p: include the descendants that it already has", NULL },
		{ 0 },
	};
	GOptionContext *context = xr_cli_options(
		"[--] COMMAND [ARGUMENT...] | -p PID",
		"Run a command, trace it and its children, and exit with its status.\n"
		"With -p, trace a process that is already running.",
		entries);
	g_autoptr(GStringChunk) flag_names = g_string_chunk_new(256);
	g_autoptr(GString) words = g_string_new(g_getenv(XR_OPTIONS_VARIABLE));
	g_autoptr(GError) error = NULL;
	g_autofree char *out = NULL;
	struct xr_settings settings = { 0 };

	g_option_context_set_strict_posix(context, TRUE);
	g_option_context_add_main_entries(context, xr_settings_flags, NULL);
	add_key_flags(context, flag_names);
	if (!xr_cli_parse(context, &argc, &argv))
		return XR_EXIT_USAGE;
	if (check_targets(&targets, duration, argc > 1) != XR_EXIT_OK)
		return XR_EXIT_USAGE;
	if (xr_settings_from_flags(&settings, &error))
		return xr_cli_usage("%s", error->message);

	int status = append_flags(words, &out);

	if (status == XR_EXIT_OK)
		status = check_args(words->str, targets.pids ? NULL : argv[1]);
	if (status != XR_EXIT_OK)
		return status;
	settings.out = out;
	if (xr_settings_check_out(&settings, &error))
		return xr_cli_fail("%s", error->message);
	if (targets.pids)
		return xr_record_processes(&targets, &settings, words->str);
	return record(&settings, words->str, argv + 1);
}
