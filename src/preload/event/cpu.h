/* cpu.h: what the library needs from the processor, and C cannot express. Each processor's folder
 * has a cpu.h, for instructions, and a contexts.h, for the private layouts of glibc and libgcc. */
#ifndef XR_PRELOAD_EVENT_CPU_H
#define XR_PRELOAD_EVENT_CPU_H

#ifdef __aarch64__
#include "preload/event/aarch64/contexts.h"
#include "preload/event/aarch64/cpu.h"
#else
#include "preload/event/x86_64/contexts.h"
#include "preload/event/x86_64/cpu.h"
#endif

#endif
