/* process_messages.h: collects messages about processes, and prints those that differ only in the
 * process's id as one line. A server can have hundreds of workers that all need the same remark. */
#ifndef XR_XRAYCTL_UI_PROCESS_MESSAGES_H
#define XR_XRAYCTL_UI_PROCESS_MESSAGES_H

#include <glib.h>
#include <stdint.h>

struct xr_process_messages {
	GPtrArray *groups;
	unsigned processes; /* that the command acted on. A message about all of them lists none */
};

void xr_process_messages_init(struct xr_process_messages *messages);
void xr_process_messages_fini(struct xr_process_messages *messages);

void xr_process_messages_add(struct xr_process_messages *messages, uint32_t pid, const char *text);

/* Prints them on stderr, in the order in which each was first added. */
void xr_process_messages_print(const struct xr_process_messages *messages);

/* Returns "process 7" or "processes 7, 8 and 9", for g_free(). A long list ends in a count. */
char *xr_format_pids(const uint32_t *pids, unsigned count);

#endif
