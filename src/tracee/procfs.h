/* procfs.h: reads /proc for a traced process. The pid in a segment may be of another namespace, or
 * forged, so these functions first check that the process maps that segment. */
#ifndef XR_TRACEE_PROCFS_H
#define XR_TRACEE_PROCFS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct xr_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t inode;
	bool is_executable;
	char *path;
};

/* The path of one of the process's files in /proc, for g_free(). It is in the folder of a thread
 * that still runs, because a main thread that has exited shows no memory. */
char *xr_procfs_path(uint32_t pid, const char *file);

/* The number on one line of a thread's status file, or 0 if there is no such line. */
uint64_t xr_procfs_status(pid_t tid, const char *key, unsigned base);

/* A GArray of struct xr_mapping, or NULL with errno set. */
GArray *xr_procfs_mappings(uint32_t pid);

/* NULL if nothing is mapped there. */
const struct xr_mapping *xr_mapping_at(const GArray *mappings, uint64_t address);

/* The path of the segment among a process's mappings, or NULL. */
const char *xr_mappings_segment_path(const GArray *mappings);

/* A GArray of the uint32_t pid of every process that we can see. */
GArray *xr_procfs_list(void);

/* Returns 0 if the process maps the segment, -ESRCH if not, or -errno if we may not look. */
int xr_procfs_maps_segment(uint32_t pid, int segment_fd);

/* Opens the process's memory with the caller's rights. Returns the descriptor, or -errno with a
 * message that gives the next step. */
int xr_procfs_open_memory(uint32_t pid, int segment_fd, GError **error);

/* As xr_procfs_open_memory(), but also makes the caller the tracer of one of the process's threads,
 * without stopping it. The caller must exit soon: until then, a signal stops that thread. */
int xr_procfs_open_memory_as_tracer(uint32_t pid, int segment_fd, GError **error);

/* Whether this kernel lets someone who is not a process's tracer write to its code, which depends
 * on proc_mem.force_override. It tries that on the caller, which must be dumpable. */
bool xr_procfs_forces_writes(void);

/* Whether a debugger, or anything else that uses ptrace, is attached. */
bool xr_procfs_is_traced(uint32_t pid);

/* Whether it is dumpable, in our user namespace, and has no capabilities and only that user's ids,
 * so that the user could do anything to it anyway. If so, *gid is its group. */
bool xr_procfs_is_wholly_owned(uint32_t pid, uid_t uid, gid_t *gid);

/* Drops root's rights for good, and becomes the segment's owner. Root calls it before it reads a
 * user's segment. If the process is wholly that user's, this first opens its memory, since Yama
 * would refuse the user. Otherwise, and for a caller other than root, *memory_fd is negative. */
int xr_procfs_become_owner(uint32_t pid, int segment_fd, int *memory_fd, GError **error);

#endif
