/* YAML traces and YAML instrumentation maps. */
#include "logs.h"
#include "symbols/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_log(data, size, XR_FORMAT_FDR);
	xr_symbols_close(xr_symbols_open(memory_file(data, size), XR_MAP_YAML, NULL));
	return 0;
}
