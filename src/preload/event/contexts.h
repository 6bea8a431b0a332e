/* contexts.h: reads private structures of glibc and libgcc, whose layout depends on the processor.
 */
#ifndef XR_PRELOAD_EVENT_CONTEXTS_H
#define XR_PRELOAD_EVENT_CONTEXTS_H

#ifdef __aarch64__
#include "preload/event/aarch64/contexts.h"
#else
#include "preload/event/x86_64/contexts.h"
#endif

#endif
