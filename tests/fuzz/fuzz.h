/* fuzz.h: what every fuzz target defines, and how it states a property. */
#ifndef XR_TESTS_FUZZ_H
#define XR_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

#undef NDEBUG
#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
