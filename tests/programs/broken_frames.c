/* Frames as a careless program marks them: one with no beginning, a whole one, one with no end, one
 * with a pause, and one that is open at exit. */
#include "program.h"

#include <xrayd.h>

TRACED static void draw(int times)
{
	usleep(1000 * times);
	KEEP();
}

TRACED int main(void)
{
	draw(1);
	xrayd_frame_end();

	xrayd_frame_begin("whole");
	draw(50);
	draw(0);
	xrayd_annotate("drawn");
	xrayd_frame_end();

	xrayd_frame_begin("endless");
	draw(1);

	xrayd_frame_begin("paused");
	xrayd_pause();
	draw(1);
	xrayd_resume();
	xrayd_frame_end();

	xrayd_frame_begin("last");
	draw(1);
	return 0;
}
