/* terminal.h: takes over the terminal with ncurses, and gives it back: at the end, for an editor,
 * at Ctrl-Z, and when a signal kills the program. Only the main thread may call these. */
#ifndef XR_XRAYCTL_BROWSE_TERMINAL_H
#define XR_XRAYCTL_BROWSE_TERMINAL_H

#include "xrayctl/ui/cli.h"

#include <curses.h>

#define XR_CONTROL(letter) ((letter) - 'a' + 1)

enum {
	XR_KEY_ESCAPE = 27,
	XR_KEY_DELETE = 127,
	XR_KEY_HANGUP = KEY_MAX + 1000, /* there will be no more input */
};

bool xr_terminal_open(GError **error);
void xr_terminal_close(void);

/* Gives the terminal back until something is next shown on it. */
void xr_terminal_pause(void);

/* Waits for a key, which is a byte or one of the KEY_ codes. Ctrl-C is a key, and no signal.
 * KEY_REFRESH means only that the screen must be drawn again, as after a resize. */
int xr_terminal_read_key(void);

/* Whether Ctrl-C or Esc has been pressed. It does not wait, and keeps other keys for later. */
bool xr_terminal_is_interrupted(void);

/* The style as an attribute. Without colour, red and yellow become bold. */
attr_t xr_terminal_style(enum xr_style style);

/* Draws text from xr_text_safe() at a place, cut at the right edge. Returns the next column. */
int xr_terminal_draw(int line, int column, attr_t attribute, const char *safe);

/* Opens the file at that line in $VISUAL, $EDITOR or vi, and waits for the editor to end. */
bool xr_terminal_edit(const char *path, unsigned line, GError **error);

#endif
