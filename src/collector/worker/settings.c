#include "collector/worker/settings.h"

#include "common/units.h"
#include "util/errors.h"

#include <fcntl.h>
#include <unistd.h>

static gboolean compress;
static char *rotate_size;
static char *max_total;

const GOptionEntry xr_settings_flags[] = {
	{ "compress", 0, 0, G_OPTION_ARG_NONE, &compress, "Compress trace files with zstd", NULL },
	{ "rotate-size", 0, 0, G_OPTION_ARG_FILENAME, &rotate_size,
	  "Start a new part at this size (256M)", "SIZE" },
	{ "max-total", 0, 0, G_OPTION_ARG_FILENAME, &max_total,
	  "Delete the oldest closed traces past this size (4G)", "SIZE" },
	{ 0 },
};

static int parse(const char *flag, const char *text, uint64_t *size_bytes, GError **error)
{
	if (xr_parse_size(text, size_bytes) || *size_bytes < XR_LEAST_PART_BYTES)
		return xr_fail(error, EINVAL,
			       "%s takes a size of at least 64K, such as 256M, not '%s'", flag,
			       text);
	return 0;
}

int xr_settings_from_flags(struct xr_settings *settings, GError **error)
{
	if (parse("--rotate-size", rotate_size ? rotate_size : "256M", &settings->rotate_bytes,
		  error) ||
	    parse("--max-total", max_total ? max_total : "4G", &settings->max_total_bytes, error))
		return -EINVAL;
	/* Only closed parts can be deleted, so several must fit. */
	settings->rotate_bytes = MAX(MIN(settings->rotate_bytes, settings->max_total_bytes / 4),
				     XR_LEAST_PART_BYTES);
	settings->compress = compress;
	return 0;
}

int xr_settings_check_out(const struct xr_settings *settings, GError **error)
{
	if (g_mkdir_with_parents(settings->out, 0755) ||
	    faccessat(AT_FDCWD, settings->out, W_OK | X_OK, AT_EACCESS))
		return xr_fail_errno(error, "cannot write to --out %s", settings->out);
	return 0;
}
