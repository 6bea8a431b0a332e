#include "preload/api/llvm/flags.h"

#include "common/units.h"
#include "preload/api/llvm/abi.h"
#include "preload/loader/message.h"

#include <stdlib.h>
#include <string.h>

#define SEPARATORS " ,:\t\r\n"

enum form {
	BOOLEAN,
	NUMBER,
	POSITIVE,
	TEXT
};

struct flag {
	enum xr_flag_group group;
	const char *name;
	enum form form;
	enum xr_flag flag;
};

struct span {
	const char *start;
	size_t length;
};

static const char *const variables[] = {
	[XR_FLAGS_RUNTIME] = "XRAY_OPTIONS",
	[XR_FLAGS_FDR] = "XRAY_FDR_OPTIONS",
	[XR_FLAGS_BASIC] = "XRAY_BASIC_OPTIONS",
};

static const char *const forms[] = {
	[BOOLEAN] = "true or false",
	[NUMBER] = "a whole number",
	[POSITIVE] = "a whole number above 0",
	[TEXT] = "text of under 512 bytes",
};

static const struct flag keys[] = {
	{ XR_FLAGS_RUNTIME, "help", BOOLEAN, XR_FLAG_HELP },
	{ XR_FLAGS_RUNTIME, "patch_premain", BOOLEAN, XR_FLAG_PATCH_PREMAIN },
	{ XR_FLAGS_RUNTIME, "verbosity", NUMBER, XR_FLAG_VERBOSITY },
	{ XR_FLAGS_RUNTIME, "xray_mode", TEXT, XR_FLAG_MODE },
	{ XR_FLAGS_RUNTIME, "xray_logfile_base", TEXT, XR_FLAG_FILE_BASE },
	{ XR_FLAGS_RUNTIME, "xray_page_size_override", NUMBER, XR_FLAG_IGNORED },
	{ XR_FLAGS_RUNTIME, "xray_naive_log", BOOLEAN, XR_FLAG_SELECT_BASIC },
	{ XR_FLAGS_RUNTIME, "xray_naive_log_func_duration_threshold_us", NUMBER,
	  XR_FLAG_BASIC_THRESHOLD_US },
	{ XR_FLAGS_RUNTIME, "xray_naive_log_max_stack_depth", POSITIVE, XR_FLAG_MAX_DEPTH },
	{ XR_FLAGS_RUNTIME, "xray_naive_log_thread_buffer_size", NUMBER, XR_FLAG_IGNORED },
	{ XR_FLAGS_RUNTIME, "xray_fdr_log", BOOLEAN, XR_FLAG_SELECT_FDR },
	{ XR_FLAGS_RUNTIME, "xray_fdr_log_func_duration_threshold_us", NUMBER,
	  XR_FLAG_FDR_THRESHOLD_US },
	{ XR_FLAGS_RUNTIME, "xray_fdr_log_grace_period_us", NUMBER, XR_FLAG_IGNORED },
	{ XR_FLAGS_RUNTIME, "xray_fdr_log_grace_period_ms", NUMBER, XR_FLAG_IGNORED },
	{ XR_FLAGS_FDR, "func_duration_threshold_us", NUMBER, XR_FLAG_FDR_THRESHOLD_US },
	{ XR_FLAGS_FDR, "buffer_size", POSITIVE, XR_FLAG_BUFFER_BYTES },
	{ XR_FLAGS_FDR, "buffer_max", POSITIVE, XR_FLAG_BUFFERS },
	{ XR_FLAGS_FDR, "no_file_flush", BOOLEAN, XR_FLAG_NO_FILE },
	{ XR_FLAGS_FDR, "grace_period_ms", NUMBER, XR_FLAG_IGNORED },
	{ XR_FLAGS_BASIC, "func_duration_threshold_us", NUMBER, XR_FLAG_BASIC_THRESHOLD_US },
	{ XR_FLAGS_BASIC, "max_stack_depth", POSITIVE, XR_FLAG_MAX_DEPTH },
	{ XR_FLAGS_BASIC, "thread_buffer_size", NUMBER, XR_FLAG_IGNORED },
	{ 0 },
};

/* Removes and returns the start of `text`, up to the first byte in `stops`. */
static struct span take(struct span *text, const char *stops)
{
	struct span taken = { text->start, 0 };

	while (taken.length < text->length && !strchr(stops, taken.start[taken.length]))
		taken.length++;
	*text = (struct span){ text->start + taken.length, text->length - taken.length };
	return taken;
}

/* Removes the first byte of `text` if `these` contains it. */
static bool skip(struct span *text, const char *these)
{
	if (text->length == 0 || !strchr(these, *text->start))
		return false;
	*text = (struct span){ text->start + 1, text->length - 1 };
	return true;
}

static bool take_value(struct span *text, struct span *value)
{
	if (!skip(text, "="))
		return false;
	if (!skip(text, "'\"")) {
		*value = take(text, SEPARATORS);
		return true;
	}

	const char quote[] = { text->start[-1], '\0' };

	*value = take(text, quote);
	return skip(text, quote);
}

static bool parse_boolean(struct span value, uint64_t *number)
{
	char word[16] = "";
	bool is_on;

	if (value.length < sizeof(word))
		memcpy(word, value.start, value.length);
	if (xr_parse_switch(word, &is_on))
		return false;
	*number = is_on;
	return true;
}

/* Accepts at most 32 bits, so that no product of two values overflows. */
static bool parse_number(struct span value, enum form form, uint64_t *number)
{
	if (form == BOOLEAN)
		return parse_boolean(value, number);
	*number = 0;
	for (size_t i = 0; i < value.length; i++) {
		unsigned digit = (unsigned)value.start[i] - '0';

		*number = *number * 10 + digit;
		if (digit > 9 || *number > UINT32_MAX)
			return false;
	}
	return value.length && (*number || form != POSITIVE);
}

static bool set(struct xr_flags *flags, const struct flag *key, struct span value)
{
	char *text = key->flag == XR_FLAG_MODE ? flags->mode : flags->file_base;
	uint64_t number;

	if (key->form == TEXT && value.length < XR_FLAG_TEXT_BYTES)
		*(char *)mempcpy(text, value.start, value.length) = '\0';
	else if (key->form != TEXT && parse_number(value, key->form, &number))
		flags->numbers[key->flag] = number;
	else
		return false;
	/* The names of other modes are the program's own, and are compared exactly. */
	if (key->flag == XR_FLAG_MODE && xr_word_equals(text, value.length, XR_LLVM_FDR_MODE))
		memcpy(text, XR_LLVM_FDR_MODE, value.length);
	if (key->flag == XR_FLAG_MODE && xr_word_equals(text, value.length, XR_LLVM_BASIC_MODE))
		memcpy(text, XR_LLVM_BASIC_MODE, value.length);
	return true;
}

static bool parse(struct xr_flags *flags, enum xr_flag_group group, const char *source,
		  struct span text)
{
	bool is_valid = true;

	while (text.length) {
		if (skip(&text, SEPARATORS))
			continue;

		struct span name = take(&text, "=" SEPARATORS);
		struct span value = { "", 0 };
		bool has_value = take_value(&text, &value);
		const struct flag *key = keys;

		while (key->name &&
		       (key->group != group || !xr_word_equals(name.start, name.length, key->name)))
			key++;
		if (!key->name) {
			xr_say("%s: ignoring the unknown key '%.*s'", source, (int)name.length,
			       name.start);
		} else if (!has_value || !set(flags, key, value)) {
			xr_say("%s: %s takes %s, not '%.*s'%s", source, key->name, forms[key->form],
			       (int)value.length, value.start,
			       !has_value && value.length ? " with an open quote" : "");
			is_valid = false;
		}
	}
	return is_valid;
}

bool xr_flags_read(struct xr_flags *flags, enum xr_flag_group group, const char *config,
		   size_t config_bytes)
{
	const char *text = getenv(variables[group]);
	bool is_valid =
		!text || parse(flags, group, variables[group], (struct span){ text, strlen(text) });

	if (!config)
		return is_valid;

	size_t length = config_bytes ? strnlen(config, config_bytes) : strlen(config);

	return parse(flags, group, "the log's options", (struct span){ config, length }) &&
	       is_valid;
}

const struct xr_flags *xr_flags_runtime(void)
{
	static struct xr_flags flags = {
		.numbers = {
			[XR_FLAG_FDR_THRESHOLD_US] = 5,
			[XR_FLAG_BUFFER_BYTES] = 16384,
			[XR_FLAG_BUFFERS] = 100,
			[XR_FLAG_BASIC_THRESHOLD_US] = 5,
			[XR_FLAG_MAX_DEPTH] = 64,
		},
		.file_base = "xray-log.",
	};
	static bool is_read;

	if (is_read)
		return &flags;
	is_read = true;
	xr_flags_read(&flags, XR_FLAGS_RUNTIME, NULL, 0);
	for (const struct flag *key = keys; flags.numbers[XR_FLAG_HELP] && key->name; key++)
		xr_say("%s: %s takes %s%s", variables[key->group], key->name, forms[key->form],
		       key->flag == XR_FLAG_IGNORED ? ", and has no effect" : "");
	return &flags;
}
