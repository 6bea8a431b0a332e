/* A plain child would show up in the program's wait(), and so would a clone that calls exec, since
 * exec resets the exit signal. So we clone a helper with no exit signal, and it forks the
 * collector. The helper then exits, unless the orphaned collector would become the program's child:
 * that happens if the program is PID 1 or a subreaper. Both children use only raw system calls,
 * because other threads may have held libc's locks. */
#include "preload/loader/spawn_helper.h"

#include "common/install.h"
#include "common/rendezvous.h"
#include "preload/event/state.h"
#include "preload/event/sys.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
	char program[PATH_MAX];
	char run[17];
	char dir[sizeof(XR_DIR_VARIABLE) + PATH_MAX];
	const char *arguments[6];
	const char *environment[3];
	int run_fd;
	bool helper_stays;
	int collector_pid; /* the kernel writes it */
};

static __attribute__((noreturn)) void leave(int status)
{
	for (;;)
		xr_sys(exit_group, status);
}

static __attribute__((noreturn)) void become_collector(const struct launch *launch)
{
	const uint64_t default_action[4] = { 0 };

	for (int signal = 1; signal < NSIG; signal++)
		xr_sys(rt_sigaction, signal, default_action, 0, sizeof(uint64_t));
	xr_sys_restore_signals(0);
	xr_sys(execve, launch->program, launch->arguments, launch->environment);
	leave(127);
}

static __attribute__((noreturn)) void be_helper(struct launch *launch)
{
	/* The mapping holds the run file's lock, which would keep the collector from exiting. */
	xr_sys(munmap, xr_config.run_mapping, XR_PAGE_BYTES);
	xr_sys(setsid);
	xr_sys(chdir, "/");
	/* Close 0 to 2 as well, or a reader of the program's output would wait for us. */
	xr_sys_dup2(launch->run_fd, XR_RUN_FD);
	xr_sys(fcntl, XR_RUN_FD, F_SETFD, 0);
	xr_sys(close_range, 0, XR_RUN_FD - 1, 0);
	xr_sys(close_range, XR_RUN_FD + 1, ~0U, 0);
	for (int fd = 0; fd < XR_RUN_FD; fd++)
		xr_sys(openat, AT_FDCWD, "/dev/null", O_RDWR);

	long pid = xr_sys(clone, SIGCHLD | CLONE_PARENT_SETTID, 0, &launch->collector_pid);

	if (pid == 0)
		become_collector(launch);
	xr_sys(close, XR_RUN_FD);
	if (pid > 0 && launch->helper_stays)
		xr_sys(wait4, pid, 0, 0, 0);
	leave(0);
}

static int prepare(struct launch *launch, uint64_t collector, const char *out)
{
	static const char library_path[] = "LD_LIBRARY_PATH=";
	int is_subreaper = 0;
	Dl_info library;

	if (!dladdr(&xr_config, &library) ||
	    xr_install_find_daemon(library.dli_fname, launch->program))
		return -ENOENT;
	snprintf(launch->run, sizeof(launch->run), "%016" PRIx64, collector);
	snprintf(launch->dir, sizeof(launch->dir), XR_DIR_VARIABLE "=%s", xr_config.dir);
	memcpy(launch->arguments,
	       (const char *[]){ "xrayd", "--private", launch->run, "--out", out },
	       5 * sizeof(char *));
	launch->environment[0] = launch->dir;
	for (char **variable = environ; variable && *variable; variable++) {
		if (strncmp(*variable, library_path, strlen(library_path)) == 0)
			launch->environment[1] = *variable;
	}
	xr_sys(prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
	launch->helper_stays = is_subreaper || xr_sys(getpid) == 1;
	return 0;
}

static long spawn(struct launch *launch)
{
	uint64_t mask = xr_sys_block_signals();
	long helper = xr_sys(clone, 0);

	if (helper == 0)
		be_helper(launch);
	if (helper > 0 && !launch->helper_stays)
		xr_sys(wait4, helper, 0, __WCLONE, 0);
	xr_sys_restore_signals(mask);
	if (helper < 0 || launch->helper_stays)
		return helper;
	return launch->collector_pid ? launch->collector_pid : -EAGAIN;
}

long xr_spawn_helper_start(int run_fd, uint64_t collector, const char *out)
{
	long shared = xr_sys(mmap, 0, sizeof(struct launch), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct launch *launch = (struct launch *)shared;

	if (shared < 0)
		return shared;
	launch->run_fd = run_fd;

	long result = prepare(launch, collector, out);

	if (result == 0)
		result = spawn(launch);
	xr_sys(munmap, shared, sizeof(*launch));
	return result;
}
