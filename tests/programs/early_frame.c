/* One frame with one call and one annotation, from a constructor: 5 events. It is C and C++, and a
 * program or a library. */
#include <xrayd.h>

__attribute__((noinline)) static void early(void)
{
	xrayd_annotate("<%s>", "early");
}

#ifdef __clang__
__attribute__((xray_never_instrument))
#endif
__attribute__((constructor, no_instrument_function)) static void
on_load(void)
{
#ifdef __cplusplus
	xrayd::scoped_frame frame("<start>");

	early();
#else
	xrayd_frame_begin("<start>");
	early();
	xrayd_frame_end();
#endif
}
