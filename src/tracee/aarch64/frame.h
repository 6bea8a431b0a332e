/* frame.h: offsets in the stub's frame, which is struct frame in cpu.c. */
#ifndef XR_TRACEE_AARCH64_FRAME_H
#define XR_TRACEE_AARCH64_FRAME_H

#define XR_FRAME_RESTARTING_SIGNALS 184
#define XR_FRAME_RESUMES_TIMED_WAIT 192
#define XR_FRAME_SIGNAL_FRAME 208
#define XR_FRAME_REGISTERS 520 /* x0 to x30, sp, pc and pstate */
#define XR_FRAME_FP_STATUS 808 /* fpsr and fpcr, and then the vectors */

#endif
