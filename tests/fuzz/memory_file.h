/* memory_file.h: for the targets whose readers take a path. */
#ifndef XR_TESTS_FUZZ_MEMORY_FILE_H
#define XR_TESTS_FUZZ_MEMORY_FILE_H

#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The path of a file that holds these bytes until the next call. */
static const char *memory_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}

	ssize_t written = ftruncate(fd, 0) == 0 ? pwrite(fd, data, size, 0) : -1;

	assert(written == (ssize_t)size);
	return path;
}

#endif
