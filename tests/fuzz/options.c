/* XRAYD_OPTIONS: whatever the text, each value ends up within its limits. */
#include "fuzz.h"

#include "common/options.h"

#include <glib.h>
#include <string.h>

static void complain(const char *message)
{
	assert(*message && strlen(message) < 256);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup(size ? (const char *)data : "", size);
	struct xr_options options;

	xr_options_init(&options);
	xr_options_parse(&options, text, complain);
	assert(options.buffer_bytes >= XR_MIN_BUFFER_BYTES &&
	       options.buffer_bytes <= XR_MAX_BUFFER_BYTES);
	assert(options.mode <= XR_MODE_BASIC && options.budget_ppm <= 1000000);
	assert(*options.out && strlen(options.out) < sizeof(options.out));
	return 0;
}
