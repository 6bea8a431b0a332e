#include "script.h"

#include "trace/series.h"

#include <check.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	START_TSC = 1000000,
	STEP_TICKS = 20, /* at 2 GHz */
};

struct writer {
	uint8_t *at;
	struct script_process process;
	uint32_t tid;
	uint32_t blocks;
	uint64_t tsc;
	uint64_t lost;
	uint64_t events;
};

const char *script_file(const void *bytes, size_t size_bytes)
{
	int fd = memfd_create("log", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	ck_assert_int_eq(write(fd, bytes, size_bytes), size_bytes);
	return g_intern_string(path);
}

/* Each record has a block of its own. */
static uint8_t *begin_block(struct writer *writer, uint32_t tid)
{
	return xr_fdr_begin_block(writer->at, (uint32_t)writer->process.pid, tid, ++writer->blocks,
				  0, writer->tsc);
}

static void end_block(struct writer *writer, uint8_t *end)
{
	xr_fdr_end_block(writer->at, end);
	writer->at = end;
}

static void put_note(struct writer *writer, struct xr_note note)
{
	uint8_t *at = begin_block(writer, note.type < XR_NOTE_BEGIN ? XR_NOTE_TID : writer->tid);

	end_block(writer, xr_note_put(at, &note, 0));
}

#define NUMBERS(...)                                                                               \
	sizeof((uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t), (uint64_t[])                       \
	{                                                                                          \
		__VA_ARGS__                                                                        \
	}

static uint32_t id_of(const struct writer *writer, char letter)
{
	return writer->process.first_id + (uint32_t)(letter - 'a' + 1);
}

/* Those that follow one another share a block, so that they are read as a run. */
static char **put_functions(struct writer *writer, char **words)
{
	static const char marks[] = "+-^";
	uint8_t *at = begin_block(writer, writer->tid);

	for (; *words && strchr(marks, **words); words++, writer->tsc += STEP_TICKS)
		at = xr_fdr_put_function(
			at, xr_fdr_word(id_of(writer, words[0][1]), strchr(marks, **words) - marks),
			STEP_TICKS);
	writer->events += (size_t)(at - writer->at - XR_FDR_PREAMBLE_BYTES) / XR_FDR_FUNCTION_BYTES;
	end_block(writer, at);
	return words;
}

static void put_patch(struct writer *writer, enum xr_patch_action action, const char *letters,
		      uint64_t delay_ticks)
{
	uint32_t ids[26];
	size_t count = 0;

	for (; letters[count]; count++)
		ids[count] = id_of(writer, letters[count]);
	put_note(writer,
		 (struct xr_note){ XR_NOTE_PATCH, NUMBERS(action, writer->tsc + delay_ticks, count),
				   ids, count * sizeof(ids[0]) });
}

static void put_word(struct writer *writer, const char *word)
{
	const char *text = strchr(word, ':') ? strchr(word, ':') + 1 : "";
	uint64_t number = g_ascii_strtoull(text, NULL, 10);
	struct xr_note note = { 0, 1, &number, text, strlen(text) + 1 };

	if (g_str_has_prefix(word, "thread:")) {
		writer->tid = (uint32_t)number;
	} else if (g_str_has_prefix(word, "off:") || g_str_has_prefix(word, "mute:")) {
		put_patch(writer, *word == 'o' ? XR_PATCH_OFF : XR_PATCH_MUTED, text, 1);
	} else if (g_str_has_prefix(word, "off-soon:")) {
		put_patch(writer, XR_PATCH_OFF, text, UINT64_C(10) * STEP_TICKS);
	} else if (g_str_has_prefix(word, "part:") || g_str_has_prefix(word, "found:")) {
		writer->events -= number;
		put_note(writer, (struct xr_note){ XR_NOTE_REOPEN, NUMBERS(number, *word == 'f'),
						   NULL, 0 });
	} else if (g_str_has_prefix(word, "trigger:")) {
		put_note(writer, (struct xr_note){ XR_NOTE_TRIGGER,
						   NUMBERS(id_of(writer, *text), writer->tid,
							   START_TSC, writer->tsc),
						   NULL, 0 });
	} else if (g_str_has_prefix(word, "say:")) {
		writer->events++;
		writer->tsc += STEP_TICKS;
		put_note(writer,
			 (struct xr_note){ XR_NOTE_ANNOTATION, 0, NULL, text, strlen(text) });
	} else if (strcmp(word, "junk") == 0) {
		writer->at = mempcpy(writer->at, word, strlen(word));
	} else {
		note.type = *word == 'g'   ? XR_NOTE_GAP
			    : *word == 'n' ? XR_NOTE_NAME
			    : *word == 's' ? XR_NOTE_BEGIN
					   : XR_NOTE_WARNING;
		writer->lost += note.type == XR_NOTE_GAP ? number : 0;
		put_note(writer, note);
	}
}

const char *script_write(const char *script, struct script_process process)
{
	const struct xr_log_header header = { XR_FDR_VERSION, XR_LOG_FDR, 3,
					      2000000000,     0,	  XR_LOG_WRITER };
	g_autofree uint8_t *bytes = g_malloc(64 * strlen(script) + 8192);
	g_auto(GStrv) words = g_strsplit(script, " ", -1);
	struct writer writer = { mempcpy(bytes, &header, sizeof(header)), process, 1,
				 .tsc = START_TSC + 1000 * process.part };

	put_note(&writer,
		 (struct xr_note){ XR_NOTE_PROCESS,
				   NUMBERS(process.key, process.run, process.pid, process.ppid, 0,
					   process.part, process.start_ns, START_TSC),
				   "app", 4 });
	for (char name[] = "a\0a"; *name <= 'z'; name[0]++, name[2]++)
		put_note(&writer,
			 (struct xr_note){ XR_NOTE_FUNCTION, NUMBERS(id_of(&writer, *name)), name,
					   sizeof(name) });
	for (char **word = words; *word;)
		if (strchr("+-^", **word))
			word = put_functions(&writer, word);
		else
			put_word(&writer, *word++);
	put_note(&writer,
		 (struct xr_note){ XR_NOTE_TOTALS,
				   NUMBERS(writer.events, writer.lost, 0, 0, XR_PART_FINAL), NULL,
				   0 });
	return script_file(bytes, (size_t)(writer.at - bytes));
}

GPtrArray *script_series(const char *const *paths)
{
	GPtrArray *logs = g_ptr_array_new();

	for (; *paths; paths++) {
		g_autoptr(GError) error = NULL;

		g_ptr_array_add(logs, xr_log_open(*paths, XR_FORMAT_ANY, &error));
		ck_assert_msg(!error, "%s", error ? error->message : "");
	}
	return xr_series_group(logs);
}

struct xr_trace *script_open(const char *script, struct xr_selection selection)
{
	const char *paths[] = { script_write(script, (struct script_process){ .pid = 1 }), NULL };

	return xr_trace_open(script_series(paths),
			     &(struct xr_trace_options){ .selection = selection });
}

static GString *text_of(GPtrArray *texts, const struct xr_thread *thread)
{
	while (texts->len <= thread->index)
		g_ptr_array_add(texts, g_string_new(NULL));
	return texts->pdata[thread->index];
}

static void tell_entry(void *texts, struct xr_thread *thread, struct xr_call *call)
{
	GString *text = text_of(texts, thread);

	g_string_append_printf(text, " %s(", call->function->name);
}

static void tell_exit(void *texts, struct xr_thread *thread, struct xr_call *call)
{
	GString *text = text_of(texts, thread);
	static const char *const flags[] = { "reopened", "recursive", "argument",
					     "tail",	 "clipped",   "unwound",
					     "gap",	 "unpatched", "open" };

	g_string_append_printf(text, " %" PRIu64, xr_call_duration_ns(call));
	for (size_t bit = 0; bit < G_N_ELEMENTS(flags); bit++)
		if (call->flags >> bit & 1)
			g_string_append_printf(text, " %s", flags[bit]);
	g_string_append_c(text, ')');
}

static void tell_stray_exit(void *texts, struct xr_thread *thread, const struct xr_call *call)
{
	GString *text = text_of(texts, thread);

	g_string_append_printf(text, " ?%s", call->function->name);
}

static void tell_marker(void *texts, struct xr_thread *thread, const struct xr_marker *marker)
{
	GString *text = text_of(texts, thread);
	const struct xr_event *event = marker->event;

	if (event->kind == XR_EV_GAP)
		g_string_append_printf(text, " gap:%" PRIu64, event->count);
	else
		g_string_append_printf(text, " %s:%.*s",
				       marker->call ? marker->call->function->name : "",
				       (int)event->size_bytes, (const char *)event->data);
}

const char *script_transcript(struct xr_trace *trace)
{
	static const struct xr_call_visitor visitor = { tell_entry, tell_exit, tell_stray_exit,
							.marker = tell_marker };
	g_autoptr(GPtrArray) texts = g_ptr_array_new();
	static GString *text;

	text = text ? g_string_truncate(text, 0) : g_string_new(NULL);
	ck_assert(xr_calls_read(trace, &visitor, texts, NULL));
	for (unsigned i = 0; i < texts->len; i++) {
		g_autoptr(GString) one = texts->pdata[i];

		g_string_append_printf(text, "%s%s", text->len && one->len ? " |" : "", one->str);
	}
	return text->str + (text->len > 0);
}
