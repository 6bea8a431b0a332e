/* rendezvous.h: the files in $XRAYD_DIR through which traced programs and collectors find each
 * other. A collector is the process that writes a program's trace: the xrayd daemon, `xrayctl
 * record`, or a private collector that the library has started.
 *
 *	xrayd.UID.lock			locked while that user's xrayd runs
 *	xrayd.COLLECTOR.run		a run file
 *	xrayd.PID.COLLECTOR.KEY.seg	a segment: one traced process's shared memory
 *
 * A run is a private collector or `xrayctl record`, with the processes that it traces. All of them
 * lock the run file. COLLECTOR and KEY are random, in 16 hex digits. A segment's COLLECTOR is 0 if
 * an xrayd should collect it.
 *
 * The locks are open file description locks on single bytes. A mapping of the file keeps such a
 * lock, so a program holds one without a descriptor, and loses it when it ends or calls exec. */
#ifndef XR_COMMON_RENDEZVOUS_H
#define XR_COMMON_RENDEZVOUS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define XR_DIR_VARIABLE "XRAYD_DIR"
#define XR_RUN_VARIABLE "XRAYD_RUN" /* how `record` names itself as the collector */
#define XR_SEGMENT_SUFFIX ".seg"
#define XR_TEMPORARY_SUFFIX ".new" /* of a segment or run file that is being set up */
#define XR_RUN_SUFFIX ".run"

enum {
	XR_NAME_BYTES = 64,
	XR_RUN_FD = 3, /* the run file, as a private collector inherits it */

	/* The byte that each lock covers, and who holds it. */
	XR_LOCK_OWNER = 0,     /* a segment's process, a run's processes (shared), or xrayd */
	XR_LOCK_COLLECTOR = 1, /* a segment's worker, or a run's collector */
	XR_LOCK_CONTROL = 2,   /* the one xrayctl that is switching a segment's process */
	XR_LOCK_REQUEST = 3,   /* that xrayctl, while it waits for the answer to its request */
	XR_LOCK_RECORDING = 4, /* `xrayctl record -p`: other collectors leave the segment to it */
	XR_LOCK_PID = 5,       /* xrayd, or a run's collector: see xr_collector_publish_pid() */
};

/* $XRAYD_DIR, or /dev/shm. */
const char *xr_rendezvous_dir(void);

void xr_daemon_lock_name(char name[XR_NAME_BYTES], uid_t uid);
void xr_run_name(char name[XR_NAME_BYTES], uint64_t collector);

/* `type` is F_RDLCK or F_WRLCK. Never waits. Returns 0, or -EAGAIN if it is held, or -errno. */
int xr_lock_take(int fd, int byte, short type);

/* Whether another open description has the byte locked. */
bool xr_lock_is_held(int fd, int byte);

/* Whether the owner of a segment, or of xrayd's lock file, has its write lock. */
bool xr_owner_lives(int fd);

/* Whether that user's xrayd runs. A lock file that another user created does not count. */
bool xr_daemon_runs(int dir_fd, uid_t uid);

/* Lets programs learn the caller's pid from its lock file or run file, so that they can name it to
 * Yama. This takes a traditional POSIX lock, for which F_GETLK gives the holder's pid as the
 * asker's namespace has it. The caller loses the lock whenever it closes any descriptor of the
 * file. */
void xr_collector_publish_pid(int fd);

/* Makes a run file, with XR_LOCK_COLLECTOR held. Returns its descriptor or -errno. */
int xr_run_create(int dir_fd, uint64_t *collector);

/* The same for a run that has a number already, and whose collector has ended. */
int xr_run_resume(int dir_fd, uint64_t collector);

/* Opens the file of a run whose collector is alive. Returns its descriptor or -errno. */
int xr_run_open(int dir_fd, uint64_t collector);

#endif
