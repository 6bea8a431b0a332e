/* part.h: names, creates and appends to trace files. A process's trace is a series of files, called
 * parts. An open part is locked with flock(), so that the supervisor does not delete it. */
#ifndef XR_COLLECTOR_WORKER_PART_H
#define XR_COLLECTOR_WORKER_PART_H

#include "collector/worker/batch.h"
#include "format/index_writer.h"

#include <zstd.h>

struct xr_folder {
	const char *path;
	int fd; /* -1 if we may make the folder and open it by path */
};

struct xr_part {
	int fd; /* -1 when closed */
	char *path;
	char *log_path;	 /* the name of a log that the program opened itself, or NULL */
	uint64_t length; /* of the file */
	/* The parts of many processes follow one another in each file, which has one header.
	 * Between two parts the file stays open, as `idle_fd`. */
	bool is_shared;
	int idle_fd;
	ZSTD_CCtx *zstd; /* NULL for plain files */
	struct xr_bytes packed;
	struct xr_index_writer *index; /* NULL if the part gets none */
};

/* How far the collector is behind the program. It compresses less rather than lose events. */
enum xr_backlog {
	XR_BACKLOG_SMALL,
	XR_BACKLOG_GROWING,
	XR_BACKLOG_CRITICAL
};

void xr_part_init(struct xr_part *part, bool compress);
void xr_part_fini(struct xr_part *part);

/* Sets part->path to <folder>/<program>.<pid>.<UTC start>.<number>.xray[.zst]. A shared file is
 * named after its first part, with "-children" after the program. */
void xr_part_name(struct xr_part *part, const struct xr_folder *folder,
		  const struct xr_identity *identity, uint32_t number);

/* From now on parts are named as LLVM's runtime names a log: `prefix`, and six characters. */
void xr_part_name_log(struct xr_part *part, const char *prefix, uint64_t key);

int xr_part_create(struct xr_part *part, const struct xr_folder *folder, GError **error);

/* Appends the batch, as whole zstd frames if compressing. On failure part of it may be there. */
int xr_part_append(struct xr_part *part, const struct xr_batch *batch, enum xr_backlog backlog,
		   GError **error);

/* After the last batch: appends the index, if the part is large enough and there is room. */
void xr_part_append_index(struct xr_part *part);

/* Writes the count of lost events into the header of a basic log, unless that is compressed. */
void xr_part_stamp_loss(const struct xr_part *part, uint64_t lost);

bool xr_part_was_deleted(const struct xr_part *part);
void xr_part_close(struct xr_part *part);

/* Call it before a new part. Returns whether that goes in the file of the one before, which it does
 * if the file is shared, still there, and shorter than `most_bytes`. */
bool xr_part_continues_file(struct xr_part *part, uint64_t most_bytes);

/* Cuts a part that was left open back to `length`, and deletes it if that is 0. It does nothing
 * unless `path`, which comes from the segment, is named as a part of this very process. */
void xr_part_repair(const struct xr_part *part, const char *path, uint64_t length,
		    const struct xr_folder *folder, const struct xr_identity *identity);

#endif
