/* main.c: the xrayd daemon's flags and startup. Its main loop is collector/supervisor/supervisor.c.
 * Flags that `xrayctl record` shares are in collector/worker/settings.c. */
#include "collector/supervisor/supervisor.h"
#include "tracee/directory.h"
#include "util/errors.h"
#include "util/switches.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	EXIT_USAGE = 2
};

static char *out;
static char *mode;
static char *pid_file;
static char *metrics_file;
static char *private_run;
static gboolean as_daemon;
static gboolean show_version;
static gboolean is_successor;
static struct xr_upgrade upgrade;

static const GOptionEntry flags[] = {
	{ "out", 'o', 0, G_OPTION_ARG_FILENAME, &out, "Write traces to this folder (required)",
	  "DIR" },
	{ "mode", 0, 0, G_OPTION_ARG_FILENAME, &mode,
	  "stream, flight or basic, for processes that set none (stream)", "MODE" },
	{ "daemon", 0, 0, G_OPTION_ARG_NONE, &as_daemon, "Go to the background once ready", NULL },
	{ "pid-file", 0, 0, G_OPTION_ARG_FILENAME, &pid_file, "Keep the process id in this file",
	  "FILE" },
	{ "metrics-file", 0, 0, G_OPTION_ARG_FILENAME, &metrics_file,
	  "Keep Prometheus metrics in this file", "FILE" },
	{ "version", 0, 0, G_OPTION_ARG_NONE, &show_version, "Show the version", NULL },
	/* How the library starts a private collector. */
	{ "private", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &private_run, NULL, NULL },
	/* How an xrayd starts a newly installed one. */
	{ "successor", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &is_successor, NULL, NULL },
	{ 0 },
};

static char *absolute(const char *path)
{
	g_autofree char *cwd = g_get_current_dir();

	return !path			  ? NULL
	       : g_path_is_absolute(path) ? g_strdup(path)
					  : g_build_filename(cwd, path, NULL);
}

static int read_flags(int argc, char **argv, struct xr_settings *settings, GError **error)
{
	g_autoptr(GOptionContext) context = g_option_context_new(NULL);
	struct xr_options options = { 0 };
	const char *modes;

	g_option_context_set_summary(
		context,
		"Write the traces of programs that run with LD_PRELOAD=libxraypreload.so.\n"
		"SIGUSR2 flushes them all. SIGTERM and SIGINT flush, close and exit.\n"
		"SIGUSR1 hands over to a newly installed xrayd.");
	g_option_context_add_main_entries(context, flags, NULL);
	g_option_context_add_main_entries(context, xr_settings_flags, NULL);
	if (!xr_switches_resolve(context, &argc, argv, error) ||
	    !g_option_context_parse(context, &argc, &argv, error))
		return -EINVAL;
	if (show_version)
		return 0;
	if (argc > 1)
		return xr_fail(error, EINVAL, "unexpected argument '%s'", argv[1]);
	if (!out || !*out)
		return xr_fail(error, EINVAL, "--out DIR is required");
	if (mode && xr_options_set(&options, "mode", mode, &modes))
		return xr_fail(error, EINVAL, "--mode takes %s, not '%s'", modes, mode);
	/* The predecessor is in the background already, and the pid file goes on naming it. */
	if (is_successor && as_daemon && !g_file_test("/proc/self/fd/2", G_FILE_TEST_IS_REGULAR))
		xr_log_to_syslog();
	if (is_successor) {
		as_daemon = false;
		g_clear_pointer(&pid_file, g_free);
	}
	settings->out = absolute(out);
	settings->metrics_file = absolute(metrics_file);
	settings->mode = options.mode;
	settings->collector = private_run ? strtoull(private_run, NULL, 16) : 0;
	return xr_settings_from_flags(settings, error);
}

/* The parent stays until the child is ready or has failed, and exits accordingly. In the child,
 * returns the pipe on which to report that it is ready. */
static int fork_daemon(GError **error)
{
	int ready[2];
	char byte;

	if (pipe2(ready, O_CLOEXEC))
		return xr_fail_errno(error, "cannot make a pipe");

	pid_t pid = fork();

	if (pid < 0)
		return xr_fail_errno(error, "cannot fork");
	if (pid == 0) {
		close(ready[0]);
		setsid();
		return ready[1];
	}
	close(ready[1]);
	exit(read(ready[0], &byte, 1) == 1 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Closes the standard streams, so that the reader of a pipe does not wait for the daemon, and tells
 * the parent to exit. Standard error stays open if it is a file. */
static void detach(int ready_fd)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	if (!g_file_test("/proc/self/fd/2", G_FILE_TEST_IS_REGULAR)) {
		dup2(null, STDERR_FILENO);
		xr_log_to_syslog();
	}
	close(null);
	if (write(ready_fd, "", 1) != 1)
		xr_log("the parent process ended before xrayd was ready");
	close(ready_fd);
}

static int report_ready(int ready_fd, GError **error)
{
	g_autofree char *pid = g_strdup_printf("%d\n", getpid());

	if (pid_file && !g_file_set_contents(pid_file, pid, -1, error))
		return -EIO;
	xr_log(is_successor ? "version " PACKAGE_VERSION " has taken over" : "ready");
	if (ready_fd >= 0)
		detach(ready_fd);
	return 0;
}

static int collect(const struct xr_settings *settings, GError **error)
{
	struct xr_supervisor supervisor;
	/* A private collector makes its folder when there is something to write. */
	int result = private_run ? 0 : xr_settings_check_out(settings, error);
	int ready_fd = !result && as_daemon ? fork_daemon(error) : -1;
	int dir_fd = *error ? -1 : xr_directory_open(error);

	if (dir_fd < 0)
		return -EIO;
	result = private_run ? xr_supervisor_open(&supervisor, settings, dir_fd, XR_RUN_FD, error)
			     : xr_supervisor_open_daemon(&supervisor, settings, dir_fd, &upgrade,
							 error);
	if (!result)
		result = report_ready(ready_fd, error);
	if (!result)
		xr_supervisor_run(&supervisor);
	xr_supervisor_close(&supervisor);
	if (!result && pid_file)
		unlink(pid_file);
	return result;
}

int main(int argc, char **argv)
{
	static struct xr_settings settings;
	g_autoptr(GError) error = NULL;

	setlocale(LC_CTYPE, "");
	xr_upgrade_init(&upgrade, argv);
	if (read_flags(argc, argv, &settings, &error)) {
		xr_log("%s; see xrayd --help", error->message);
		return EXIT_USAGE;
	}
	if (show_version) {
		puts("xrayd " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	if ((!is_successor || xr_upgrade_join(&upgrade, &error) == 0) &&
	    collect(&settings, &error) == 0)
		return EXIT_SUCCESS;
	xr_log("%s", error->message);
	return EXIT_FAILURE;
}
