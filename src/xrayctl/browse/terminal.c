#include "xrayctl/browse/terminal.h"

#include "util/errors.h"
#include "util/text.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>
#include <wctype.h>

enum {
	ESCAPE_DELAY_MS = 50, /* how long Esc waits for the rest of a key's sequence */
};

static SCREEN *screen;
static FILE *keyboard;
static bool has_colour;
static GQueue typed_ahead;

/* What a signal handler needs to restore the terminal, since it may not call ncurses. */
static volatile sig_atomic_t is_taken;
static struct termios shell_modes;
static char leaving[256];

/* A job that was stopped has given the terminal back already. If it touched the terminal from the
 * background, SIGTTOU would stop it again. */
static void restore_and_die(int number)
{
	const pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	if (is_taken && (foreground < 0 || foreground == getpgrp()) &&
	    write(STDOUT_FILENO, leaving, strlen(leaving)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &shell_modes);
	raise(number);
}

static void catch_fatal_signals(void)
{
	static const int numbers[] = {
		SIGHUP, SIGINT,	 SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
		SIGFPE, SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGTERM, SIGXCPU
	};
	const struct sigaction catching = { .sa_handler = restore_and_die,
					    .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
		struct sigaction action;

		if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaction(numbers[i], &catching, NULL);
	}
}

static void prepare_leaving(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]);

		/* "$<2>" asks for a delay, and is not for the terminal. */
		for (; sequence && *sequence && *sequence != '$'; sequence++)
			g_strlcat(leaving, (char[]){ *sequence, '\0' }, sizeof(leaving));
	}
}

static void start_colours(void)
{
	has_colour = *xr_cli_style(XR_STYLE_RED) && has_colors() && start_color() == OK &&
		     use_default_colors() == OK;
	if (!has_colour)
		return;
	init_pair(XR_STYLE_RED, COLOR_RED, -1);
	init_pair(XR_STYLE_GREEN, COLOR_GREEN, -1);
	init_pair(XR_STYLE_YELLOW, COLOR_YELLOW, -1);
}

bool xr_terminal_open(GError **error)
{
	/* The trace may have come through stdin. */
	keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!keyboard || tcgetattr(STDOUT_FILENO, &shell_modes) != 0)
		return xr_fail_errno(error, "cannot use the terminal") == 0;
	catch_fatal_signals();
	screen = newterm(NULL, stdout, keyboard);
	if (!screen || !tigetstr("cup")) {
		xr_terminal_close();
		return XR_FAIL(error,
			       "the terminal type '%s' is unknown, or cannot move the cursor: set "
			       "TERM, or use 'xrayctl report'",
			       g_getenv("TERM") ? g_getenv("TERM") : "");
	}
	prepare_leaving();
	is_taken = true;
	raw();
	noecho();
	keypad(stdscr, TRUE);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	start_colours();
	return true;
}

void xr_terminal_pause(void)
{
	if (screen && !isendwin())
		endwin();
}

void xr_terminal_close(void)
{
	xr_terminal_pause();
	is_taken = false;
	g_clear_pointer(&screen, delscreen);
	if (keyboard && keyboard != stdin)
		fclose(keyboard);
	keyboard = NULL;
	g_queue_clear(&typed_ahead);
}

/* Until take_back(), SIGTSTP only stops the program. The handler of ncurses would draw afterwards.
 */
static struct sigaction give_back(void)
{
	struct sigaction ncurses_stop;

	endwin();
	is_taken = false;
	sigaction(SIGTSTP, NULL, &ncurses_stop);
	if (ncurses_stop.sa_handler != SIG_IGN)
		sigaction(SIGTSTP, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	return ncurses_stop;
}

static void take_back(const struct sigaction *ncurses_stop)
{
	sigaction(SIGTSTP, ncurses_stop, NULL);
	is_taken = true;
	refresh();
}

/* Like the terminal's own Ctrl-Z, this stops the whole job. A script that ran us would otherwise go
 * on waiting, and the user would get no prompt. */
static void suspend(void)
{
	const struct sigaction ncurses_stop = give_back();

	kill(0, SIGTSTP);
	take_back(&ncurses_stop);
}

static int get_key(int timeout_ms)
{
	timeout(timeout_ms);
	errno = 0;

	int key = getch();

	if (key == ERR && timeout_ms < 0)
		return errno == EINTR ? KEY_REFRESH : XR_KEY_HANGUP;
	if (key == XR_CONTROL('z'))
		suspend();
	if (key == XR_CONTROL('l'))
		clearok(curscr, TRUE);
	if (key == XR_CONTROL('z') || key == XR_CONTROL('l') || key == KEY_RESIZE)
		return KEY_REFRESH;
	if (key == XR_KEY_DELETE || key == XR_CONTROL('h'))
		return KEY_BACKSPACE;
	return key == '\n' || key == '\r' ? KEY_ENTER : key;
}

int xr_terminal_read_key(void)
{
	return typed_ahead.length ? GPOINTER_TO_INT(g_queue_pop_head(&typed_ahead)) : get_key(-1);
}

bool xr_terminal_is_interrupted(void)
{
	for (int key; (key = get_key(0)) != ERR;) {
		if (key == XR_CONTROL('c') || key == XR_KEY_ESCAPE) {
			g_queue_clear(&typed_ahead);
			return true;
		}
		g_queue_push_tail(&typed_ahead, GINT_TO_POINTER(key));
	}
	return false;
}

attr_t xr_terminal_style(enum xr_style style)
{
	if (style >= XR_STYLE_RED && has_colour)
		return COLOR_PAIR(style);
	if (style == XR_STYLE_PLAIN || style == XR_STYLE_GREEN)
		return A_NORMAL;
	return style == XR_STYLE_DIM ? A_DIM : A_BOLD;
}

int xr_terminal_draw(int line, int column, attr_t attribute, const char *safe)
{
	bool is_utf8 = g_get_charset(NULL);
	/* Writing the bottom right corner makes some terminals scroll. */
	int end = line == LINES - 1 ? COLS - 1 : COLS;

	if (move(line, column) == ERR)
		return column;
	attrset(attribute);
	for (const char *next; *safe; safe = next) {
		char character[8] = "";

		next = g_utf8_next_char(safe);
		memcpy(character, safe, (size_t)(next - safe));

		int width = (int)xr_text_columns(character);

		if (column + width > end)
			break;
		if (!character[1] || (is_utf8 && iswprint(g_utf8_get_char(character))))
			addstr(character);
		else
			addnstr("??", width);
		column += width;
	}
	attrset(A_NORMAL);
	return column;
}

static const char *editor_command(void)
{
	const char *visual = g_getenv("VISUAL"), *editor = g_getenv("EDITOR");

	if (visual && *visual)
		return visual;
	return editor && *editor ? editor : "vi";
}

bool xr_terminal_edit(const char *path, unsigned line, GError **error)
{
	/* The path comes from the trace. Made absolute, it cannot pass for an editor's option. */
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autofree char *quoted = g_shell_quote(path[0] == '/' ? path : absolute);
	g_autofree char *command = g_strdup_printf("%s +%u %s%s", editor_command(), line, quoted,
						   keyboard == stdin ? "" : " </dev/tty");

	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return XR_FAIL(error, "no such file here: %s", path);

	const struct sigaction ncurses_stop = give_back();
	/* The variable holds a shell command by convention, such as "emacs -nw". */
	int status = system(command); /* NOLINT(cert-env33-c): the path is quoted */

	take_back(&ncurses_stop);
	if (status == 0)
		return true;
	return XR_FAIL(error, "the editor '%s' %s; set EDITOR to use another", editor_command(),
		       WIFEXITED(status) && WEXITSTATUS(status) == 127 ? "was not found"
								       : "failed");
}
