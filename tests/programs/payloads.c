/* Emits a custom and a typed event of each size in its arguments, with bytes of every value, and
 * prints as much of it as should come back. */
#include "program.h"

enum {
	LIMIT_BYTES = 8192
};

static unsigned char payload[1 << 16];

TRACED __attribute__((xray_log_args(1))) void emit(unsigned long size)
{
	/* Clang 14 and 16 miscompile an event whose size is a parameter, or has to be narrowed. */
	volatile unsigned copy = size;

	__xray_customevent((const char *)payload, copy);
	__xray_typedevent(513, (const char *)payload, copy);
	KEEP();
}

UNTRACED int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		unsigned long size = strtoul(argv[i], NULL, 10);

		REQUIRE(size <= sizeof(payload));
		for (unsigned long at = 0; at < size; at++)
			payload[at] = (unsigned char)(at * 7 + at / 256 + size);
		emit(size);
		fwrite(payload, 1, size < LIMIT_BYTES ? size : LIMIT_BYTES, stdout);
	}
	return 0;
}
