/* sorted_records.h: sorts any number of records by a key, in bounded memory. Records are sorted in
 * batches. If there is more than one batch, they go to a temporary file and are merged when they
 * are read. Records with equal keys keep their order. */
#ifndef XR_UTIL_SORTED_RECORDS_H
#define XR_UTIL_SORTED_RECORDS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Only the first `wanted` records can be read back; 0 means all. */
struct xr_sorted_records *xr_sorted_records_new(uint64_t wanted);
void xr_sorted_records_free(struct xr_sorted_records *records);

/* Call it before the first record is added. `compare` then orders the records that have equal keys.
 * They are not aligned. */
void xr_sorted_records_break_ties(struct xr_sorted_records *records, GCompareFunc compare);

/* Copies a record: `head_bytes` of `head`, and then the string `tail` with its NUL. */
void xr_sorted_records_add(struct xr_sorted_records *records, uint64_t key, const void *head,
			   size_t head_bytes, const char *tail);

/* Passes each record to `take`, the lowest key first. A record is not aligned, and lasts only for
 * that call. This can be repeated, but no record can be added afterwards. It also reports an error
 * from adding. */
bool xr_sorted_records_read(struct xr_sorted_records *records,
			    void (*take)(const char *record, void *data), void *data,
			    GError **error);

#endif
