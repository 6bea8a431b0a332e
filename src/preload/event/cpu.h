/* cpu.h: what the library needs from the processor, and C cannot express. */
#ifndef XR_PRELOAD_EVENT_CPU_H
#define XR_PRELOAD_EVENT_CPU_H

#ifdef __aarch64__
#include "preload/event/aarch64/cpu.h"
#else
#include "preload/event/x86_64/cpu.h"
#endif

#endif
