/* paged_array.h: an array that only grows, and takes little memory however long it is. It keeps its
 * last records, and puts the others, a page at a time, in a page file that many arrays share. A
 * page file holds its first few megabytes in memory, and the rest in a temporary file. Pages that
 * cannot be written there stay in memory too.
 *
 * Any number of threads may read the arrays of a page file while no thread adds to them. Like
 * g_malloc(), reading aborts if it fails. A NULL array reads as an empty one. */
#ifndef XR_UTIL_PAGED_ARRAY_H
#define XR_UTIL_PAGED_ARRAY_H

#include <glib.h>
#include <stdint.h>

struct xr_page_file;
struct xr_paged_array;

struct xr_page_file *xr_page_file_new(void);

/* Its arrays can then only be freed. */
void xr_page_file_free(struct xr_page_file *file);

/* A record is a struct of at most a few hundred bytes. For an array that is searched, it starts
 * with a key of `key_words` uint64_t, and records must be added in the order of their keys. */
struct xr_paged_array *xr_paged_array_new(struct xr_page_file *file, size_t record_bytes,
					  unsigned key_words);
void xr_paged_array_free(void *array);

void xr_paged_array_add(struct xr_paged_array *array, const void *record);
uint64_t xr_paged_array_length(const struct xr_paged_array *array);

/* The last record, of which all but the key may be changed; NULL if there is none. */
void *xr_paged_array_last(struct xr_paged_array *array);

/* The result lasts only until the thread next uses any paged array. XR_PAGED_AT copies it. */
const void *xr_paged_array_at(const struct xr_paged_array *array, uint64_t index);

#define XR_PAGED_AT(array, type, index) (*(const type *)xr_paged_array_at(array, index))

/* How many records have a key below this one. */
uint64_t xr_paged_array_count_below(const struct xr_paged_array *array, const uint64_t *key);

#endif
