/* message.h: prints the library's messages. Not for the event path. */
#ifndef XR_PRELOAD_LOADER_MESSAGE_H
#define XR_PRELOAD_LOADER_MESSAGE_H

/* Remembers which file stderr is. The program may later close it and reuse its number for data. */
void xr_message_init(void);

/* From now on, nothing is printed. Returns a buffer, now empty, that holds the latest message. */
const char *xr_message_keep(void);

/* Prints one line on stderr, if that is still the same file. It raises no SIGPIPE. */
void xr_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* As xr_say(), and also has the worker write the line to the trace. */
void xr_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* strerror() for -errno, without the locale, whose lookup allocates. */
const char *xr_error_text(int error);

#endif
