/* json.h: builds and prints the output of --json, with json-c. Strings come out as valid UTF-8
 * whatever bytes went in. */
#ifndef XR_XRAYCTL_UI_JSON_H
#define XR_XRAYCTL_UI_JSON_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/* Each adds a member to an object, or with a NULL key an element to an array.
 * A NULL string is null. */
void xr_json_string(json_object *parent, const char *key, const char *text);
void xr_json_number(json_object *parent, const char *key, uint64_t number);
void xr_json_fraction(json_object *parent, const char *key, double fraction);
void xr_json_bool(json_object *parent, const char *key, bool value);
json_object *xr_json_object(json_object *parent, const char *key);
json_object *xr_json_array(json_object *parent, const char *key);

/* Adds an array of whole numbers, which is printed on one line. A NAN is null. */
void xr_json_numbers(json_object *parent, const char *key, const double *numbers, unsigned count);

/* For an array that is too long to hold in memory. xr_json_finish() calls `fill` when it reaches
 * the empty `array`, and `fill` gets each element from xr_json_next(), which prints the one before.
 * `free_data` may be NULL. */
struct xr_json_stream;
void xr_json_fill_later(json_object *array, void (*fill)(struct xr_json_stream *stream, void *data),
			void *data, void (*free_data)(void *data));
json_object *xr_json_next(struct xr_json_stream *stream);

/* Prints `root` on stdout, and frees it. */
void xr_json_finish(json_object *root);

#endif
