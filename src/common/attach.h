/* attach.h: what xrayctl and the library agree on when xrayctl loads the library into a running
 * process. docs/attaching.md describes the whole procedure. */
#ifndef XR_COMMON_ATTACH_H
#define XR_COMMON_ATTACH_H

#include <stdint.h>

/* xrayctl puts this between the library's folder and its name, in the path that it gives to dlopen.
 * That is how the library's constructor knows to leave the start to XR_ATTACH_FUNCTION. */
#define XR_ATTACH_MARK "/.//./"

#define XR_ATTACH_FUNCTION "xrayd_v1_attach"

/* Starts the library dormant, and makes the process's segment in `dir`. `version` is the caller's
 * XR_SEGMENT_VERSION, `collector` goes in the segment's name, `run` groups its trace with others,
 * and `options` stands in for XRAYD_OPTIONS. Returns NULL, or a message that says why there is no
 * segment. */
const char *xrayd_v1_attach(uint64_t version, uint64_t collector, uint64_t run, const char *dir,
			    const char *options);

#endif
