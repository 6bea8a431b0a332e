/* Basic and FDR logs, plain or compressed, with their notes. */
#include "logs.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_log(data, size, XR_FORMAT_YAML);
	return 0;
}
