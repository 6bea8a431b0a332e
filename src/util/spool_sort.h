/* spool_sort.h: sorts more records than fit in memory. It is an external merge sort: records are
 * written to a temporary file as they come, and the sequences that are already in order are then
 * merged. So it needs records that come in long sorted sequences. Equal keys keep their order. */
#ifndef XR_UTIL_SPOOL_SORT_H
#define XR_UTIL_SPOOL_SORT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct xr_spool_sort;

/* The record is not aligned, and is valid only during the call. Returns false to stop. */
typedef bool xr_record_sink(void *data, uint64_t key, const uint8_t *record, size_t size_bytes);

/* `progress` may be NULL. It is called during the merge, and with done == total at its end. */
struct xr_spool_sort *xr_spool_sort_new(void (*progress)(uint64_t done_bytes, uint64_t total_bytes),
					GError **error);
void xr_spool_sort_free(struct xr_spool_sort *sort);

/* Adds a record, and returns where the caller must write its bytes. */
void *xr_spool_sort_add(struct xr_spool_sort *sort, uint64_t key, size_t size_bytes);

/* Whether the file could not be written. Each of the next two then says why. */
bool xr_spool_sort_has_failed(const struct xr_spool_sort *sort);

/* Writes the records that are still in memory. */
bool xr_spool_sort_flush(struct xr_spool_sort *sort, GError **error);

/* Passes the records to `take`, the smallest key first. Call it once. */
bool xr_spool_sort_merge(struct xr_spool_sort *sort, xr_record_sink *take, void *data,
			 GError **error);

#endif
