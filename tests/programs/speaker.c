/* Uses <xrayd.h> as each line of its input says, and answers with whether it is recording. */
#include "program.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <xrayd.h>

#define NEVER UNTRACED __attribute__((no_instrument_function))

TRACED void alpha(void)
{
	KEEP();
}

/* The annotation is in tail position, and belongs to this call all the same. */
TRACED void annotated(unsigned mask, const char *text)
{
	xrayd_annotate_masked(mask, "<%s>", text);
}

NEVER __attribute__((format(printf, 1, 2))) static void say(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	xrayd_vannotate(1, format, arguments);
	va_end(arguments);
}

NEVER static void *call_alpha(void *unused)
{
	alpha();
	return unused;
}

NEVER static void call_in_thread(void)
{
	pthread_t thread;

	REQUIRE(pthread_create(&thread, NULL, call_alpha, NULL) == 0);
	pthread_join(thread, NULL);
}

#define IS(word) (strcmp(command, word) == 0)

NEVER static void obey(const char *command, int n, const char *text)
{
	if (IS("alpha"))
		alpha();
	else if (IS("thread"))
		call_in_thread();
	else if (IS("begin"))
		xrayd_frame_begin(*text ? text : NULL);
	else if (IS("end"))
		xrayd_frame_end();
	else if (IS("annotate"))
		annotated((unsigned)n, text);
	else if (IS("long"))
		say("[%0*d]", n - 2, 1);
	else if (IS("errno"))
		xrayd_annotate("<%m>");
	else if (IS("unprintable"))
		xrayd_annotate("<%ls>", L"\xd800");
	else if (IS("filter"))
		xrayd_set_annotation_filter((uint32_t)n);
	else if (IS("pause"))
		xrayd_pause();
	else if (IS("resume"))
		xrayd_resume();
	else if (IS("snapshot"))
		xrayd_snapshot();
	else
		REQUIRE(IS("nothing"));
}

NEVER int main(void)
{
	char line[128];

	setvbuf(stdout, NULL, _IOLBF, 0);
	while (fgets(line, sizeof(line), stdin)) {
		char command[16], text[64] = "";
		int n = 0;

		REQUIRE(sscanf(line, "%15s %d %63s", command, &n, text) >= 1);
		errno = EDOM;
		obey(command, n, text);
		REQUIRE(errno == EDOM || IS("thread"));
		printf("%d\n", xrayd_is_recording());
	}
	return 0;
}
