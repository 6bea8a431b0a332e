/* attaching.h: opens a running process for `on` and `record -p`, and first loads the library into
 * it if it has none. All the processes that one command attaches to share a collector, and make one
 * run (common/rendezvous.h). */
#ifndef XR_XRAYCTL_COMMANDS_ATTACHING_H
#define XR_XRAYCTL_COMMANDS_ATTACHING_H

#include "tracee/client.h"

/* Says that this command is `record -p` with these options, and will be the collector itself. */
void xr_attaching_for_record(const char *words);

/* Says that `on` has these options. A process is left alone if their `args` do not fit it. */
void xr_attaching_check_args(const char *words);

/* As xr_client_find(), but it attaches if need be, and says so. Outside `record -p`, an attached
 * process goes to an xrayd if one runs, or else to a private collector that writes to ./xray.data.
 */
int xr_attaching_find(struct xr_client *client, int dir_fd, uint32_t pid, GError **error);

/* Returns the descriptor of this command's run file, or -errno with a message, and sets the run's
 * number. If there is no such file yet, it takes over the run `previous` if that has lost its
 * collector, because that process's children will name it. Otherwise it makes a new one. */
int xr_attaching_run_file(int dir_fd, uint64_t previous, uint64_t *collector, GError **error);

/* For a child that is to be the collector: makes XRAYD_DIR name the folder of the run file. */
int xr_attaching_enter_folder(void);

/* Closes the run file, and deletes it unless a private collector has it. */
void xr_attaching_finish(void);

#endif
