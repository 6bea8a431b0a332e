/* Drives LLVM's own FDR mode, which writes nothing unless the program starts, finalizes and flushes
 * it. Linked into every benchmark program with sleds; idle unless STOCK_FDR holds the mode's
 * options. */
#include <stdlib.h>

int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
int __xray_patch(void);
int __xray_log_finalize(void);
int __xray_log_flushLog(void);

enum {
	SELECTED = 0,
	PATCHED = 1,
	INITIALIZED = 2
};

static void flush(void)
{
	__xray_log_finalize();
	__xray_log_flushLog();
}

__attribute__((constructor)) static void start(void)
{
	const char *options = getenv("STOCK_FDR");

	if (!options)
		return;
	if (__xray_log_select_mode("xray-fdr") != SELECTED ||
	    __xray_log_init_mode("xray-fdr", options) != INITIALIZED || __xray_patch() != PATCHED ||
	    atexit(flush) != 0)
		abort();
}
