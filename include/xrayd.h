/* xrayd.h: lets a program that xrayd traces mark frames, annotate calls, pause tracing and ask for
 * snapshots. For C99, C++11 and later. See xrayd(3).
 *
 * There is nothing to link. Each call goes to libxraypreload.so if the process has loaded it, and
 * is otherwise one predictable branch. With XRAYD_DISABLE defined, and on systems other than x86-64
 * and AArch64 Linux, it compiles to nothing. Any thread may make these calls, and none changes
 * errno. */
#ifndef XRAYD_H
#define XRAYD_H

#include <stdarg.h>
#include <stdint.h>

/* Names that end in an underscore are private to this header. */
#ifdef __clang__
#define XRAYD_UNTRACED_                                                                            \
	__attribute__((always_inline, no_instrument_function, xray_never_instrument))
#else
#define XRAYD_UNTRACED_ __attribute__((always_inline, no_instrument_function))
#endif

/* Declares xrayd_call_, the library's function or null. It reads the GOT by hand, because outside a
 * PIE the compiler would let the linker resolve a weak symbol to null at link time. */
#if defined(__x86_64__) && defined(__LP64__) && defined(__linux__) && !defined(XRAYD_DISABLE)
#define XRAYD_FIND_(type, name)                                                                    \
	type xrayd_call_;                                                                          \
	__asm__(".weak xrayd_v1_" #name "\n\t{movq xrayd_v1_" #name "@GOTPCREL(%%rip), %0"         \
		"|mov %0, QWORD PTR [rip + xrayd_v1_" #name "@GOTPCREL]}"                          \
		: "=r"(xrayd_call_))
#elif defined(__AARCH64EL__) && defined(__LP64__) && defined(__linux__) && !defined(XRAYD_DISABLE)
#define XRAYD_FIND_(type, name)                                                                    \
	type xrayd_call_;                                                                          \
	__asm__(".weak xrayd_v1_" #name "\n\tadrp %0, :got:xrayd_v1_" #name                        \
		"\n\tldr %0, [%0, :got_lo12:xrayd_v1_" #name "]"                                   \
		: "=r"(xrayd_call_))
#elif defined(__cplusplus)
#define XRAYD_FIND_(type, name) type xrayd_call_ = nullptr
#else
#define XRAYD_FIND_(type, name) type xrayd_call_ = 0
#endif

/* The empty statement prevents a tail call, which would end the caller before the record. */
#define XRAYD_CALL_(type, name, arguments)                                                         \
	do {                                                                                       \
		XRAYD_FIND_(type, name);                                                           \
		if (xrayd_call_) {                                                                 \
			xrayd_call_ arguments;                                                     \
			__asm__ __volatile__("");                                                  \
		}                                                                                  \
	} while (0)

typedef void (*xrayd_action_)(void);
typedef int (*xrayd_query_)(void);
typedef void (*xrayd_label_)(const char *);
typedef void (*xrayd_mask_)(uint32_t);
typedef void (*xrayd_print_)(uint32_t, const char *, ...) __attribute__((format(printf, 2, 3)));
typedef void (*xrayd_vprint_)(uint32_t, const char *, va_list)
	__attribute__((format(printf, 2, 0)));

/* Starts a frame on the calling thread. The label is copied, and may be null. */
XRAYD_UNTRACED_ static inline void xrayd_frame_begin(const char *label)
{
	XRAYD_CALL_(xrayd_label_, frame_begin, (label));
}

XRAYD_UNTRACED_ static inline void xrayd_frame_end(void)
{
	XRAYD_CALL_(xrayd_action_, frame_end, ());
}

/* Each puts printf-style text on the running call, if its mask shares a bit with the filter. The
 * first has every bit in its mask. Without the library, their arguments are not evaluated. */
#define xrayd_annotate(...) xrayd_annotate_masked(0xffffffffU, __VA_ARGS__)
#define xrayd_annotate_masked(mask, ...) XRAYD_CALL_(xrayd_print_, annotate, (mask, __VA_ARGS__))

XRAYD_UNTRACED_ __attribute__((format(printf, 2, 0))) static inline void
xrayd_vannotate(uint32_t mask, const char *format, va_list arguments)
{
	XRAYD_CALL_(xrayd_vprint_, vannotate, (mask, format, arguments));
}

/* Sets the annotation filter of all threads. It starts with every bit set. */
XRAYD_UNTRACED_ static inline void xrayd_set_annotation_filter(uint32_t filter)
{
	XRAYD_CALL_(xrayd_mask_, set_annotation_filter, (filter));
}

/* Nothing of the calling thread is recorded until each pause has a matching resume. */
XRAYD_UNTRACED_ static inline void xrayd_pause(void)
{
	XRAYD_CALL_(xrayd_action_, pause, ());
}

XRAYD_UNTRACED_ static inline void xrayd_resume(void)
{
	XRAYD_CALL_(xrayd_action_, resume, ());
}

/* Asks the collector to write this process's buffered events. It does not wait. */
XRAYD_UNTRACED_ static inline void xrayd_snapshot(void)
{
	XRAYD_CALL_(xrayd_action_, snapshot, ());
}

/* Whether a frame or an annotation of the calling thread would be recorded now. */
XRAYD_UNTRACED_ static inline int xrayd_is_recording(void)
{
	XRAYD_FIND_(xrayd_query_, is_recording);
	return xrayd_call_ && xrayd_call_();
}

#ifdef __cplusplus
namespace xrayd
{

/* A frame that ends with its scope, also when an exception leaves the scope. */
struct scoped_frame {
	XRAYD_UNTRACED_ explicit scoped_frame(const char *label = nullptr)
	{
		xrayd_frame_begin(label);
	}
	XRAYD_UNTRACED_ ~scoped_frame()
	{
		xrayd_frame_end();
	}
	scoped_frame(const scoped_frame &) = delete;
	scoped_frame &operator=(const scoped_frame &) = delete;
};

struct scoped_pause {
	XRAYD_UNTRACED_ scoped_pause()
	{
		xrayd_pause();
	}
	XRAYD_UNTRACED_ ~scoped_pause()
	{
		xrayd_resume();
	}
	scoped_pause(const scoped_pause &) = delete;
	scoped_pause &operator=(const scoped_pause &) = delete;
};

} // namespace xrayd
#endif

#endif
