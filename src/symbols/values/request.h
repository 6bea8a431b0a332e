/* request.h: parses the value of the option `args`:
 *
 *	FUNCTION, or FUNCTION(VALUE, ...)
 *	VALUE:	[*] NAME { .MEMBER | ->MEMBER | [INDEX] } [:str | :int | :hex]
 */
#ifndef XR_SYMBOLS_VALUES_REQUEST_H
#define XR_SYMBOLS_VALUES_REQUEST_H

#include <glib.h>
#include <stdbool.h>

enum xr_value_format {
	XR_AS_DECLARED,
	XR_AS_STRING,
	XR_AS_INT,
	XR_AS_HEX,
};

struct xr_value_request {
	char *text;	  /* without spaces, and without the format */
	char *name;	  /* of the parameter */
	char *steps;	  /* what follows the name */
	bool is_followed; /* it has the star */
	enum xr_value_format format;
};

struct xr_capture_request {
	char *function;
	GArray *values; /* struct xr_value_request; NULL for every parameter */
};

bool xr_capture_request_parse(const char *text, struct xr_capture_request *request, GError **error);
void xr_capture_request_fini(struct xr_capture_request *request);

#endif
