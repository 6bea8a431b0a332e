#include "common/options.h"

#include "common/units.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum key {
	MODE,
	START,
	BUFFER,
	WHEN_FULL,
	ONLY,
	SKIP,
	MIN_DURATION,
	MAX_DEPTH,
	BUDGET,
	TRIGGER,
	WAITS,
	ARGS,
	FOLLOW_POINTERS,
	CPU,
	CLOCK,
	RSEQ,
	OUT,
	COLLECTOR,
	HELP,
	KEYS,
};

/* One row for each option: name, syntax, help text. options.h says how to add one.
 * A syntax such as "on|off" is also the list that find_choice() searches, so its order matters. */
const struct xr_option_key xr_option_keys[KEYS + 1] = {
	[MODE] = { "mode", "stream|flight|basic",
		   "write always, on demand, or as a basic log (stream)" },
	[START] = { "start", "on|off", "off leaves sleds dormant until xrayctl on (on)" },
	[BUFFER] = { "buffer", "64K..1G", "most shared memory (50M; more for many threads)" },
	[WHEN_FULL] = { "when_full", "wait|overwrite",
			"when the buffer fills (overwrite under xrayd, else wait)" },
	[ONLY] = { "only", "GLOB|@FILE", "trace only these functions; repeatable" },
	[SKIP] = { "skip", "GLOB|@FILE", "leave these functions unpatched; repeatable" },
	[MIN_DURATION] = { "min_duration", "TIME{ns,us,ms,s}",
			   "leave shorter calls out of the file" },
	[MAX_DEPTH] = { "max_depth", "N", "leave deeper calls out of the file" },
	[BUDGET] = { "budget", "PERCENT%", "unpatch the hottest functions to hold this cost" },
	[TRIGGER] = { "trigger", "FUNCTION@TIME",
		      "write a snapshot after a slower call; repeatable" },
	[WAITS] = { "waits", "on|off", "record blocking library calls and contended locks (off)" },
	[ARGS] = { "args", "FUNCTION[(VALUE,...)]", "record its arguments and result; repeatable" },
	[FOLLOW_POINTERS] = { "follow_pointers", "auto|always|never",
			      "for args; auto is not under a seccomp filter (auto)" },
	[CPU] = { "cpu", "sampled|exact", "read the CPU once a block, or at each event (sampled)" },
	[CLOCK] = { "clock", "auto|tsc|monotonic",
		    "auto takes the TSC where it is invariant (auto)" },
	[RSEQ] = { "rseq", "glibc|own", "own keeps events fast where glibc has no rseq (glibc)" },
	[OUT] = { "out", "DIR", "where a private collector writes (" XR_DEFAULT_OUT ")" },
	[COLLECTOR] = { "collector", "auto|none", "none starts no private collector (auto)" },
	[HELP] = { "help", "0|1", "list these keys" },
};

static bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Within double quotes, a backslash escapes a double quote or a backslash. */
static const char *read_value(const char *at, struct xr_option_word *word)
{
	size_t length = 0;
	char quote = 0;

	for (; *at && (quote || !is_space(*at)); at++) {
		if (quote ? *at == quote : *at == '"' || *at == '\'') {
			quote = (char)(quote ? 0 : *at);
			continue;
		}
		at += quote == '"' && at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
		if (length + 1 < sizeof(word->value))
			word->value[length++] = *at;
		else
			word->fault = "is too long";
	}
	word->value[length] = '\0';
	if (quote)
		word->fault = "lacks a closing quote";
	return at;
}

bool xr_options_next(const char **text, struct xr_option_word *word)
{
	const char *at = *text;
	size_t length = 0;

	while (is_space(*at))
		at++;
	if (!*at)
		return false;
	for (; *at && *at != '=' && !is_space(*at); at++) {
		if (length + 1 < sizeof(word->key))
			word->key[length++] = (char)(*at == '-' ? '_' : xr_ascii_lower(*at));
	}
	word->key[length] = '\0';
	word->value[0] = '\0';
	word->fault = *at == '=' ? NULL : "is not of the form key=value";
	*text = word->fault ? at : read_value(at + 1, word);
	return true;
}

void xr_options_init(struct xr_options *options)
{
	*options = (struct xr_options){ .buffer_bytes = 50 << 20, .out = XR_DEFAULT_OUT };
}

int xr_options_trigger(const char *value, size_t *glob_bytes, uint64_t *duration_ns)
{
	const char *at = strrchr(value, '@');

	if (!at || at == value || xr_parse_duration(at + 1, duration_ns))
		return -EINVAL;
	*glob_bytes = (size_t)(at - value);
	return 0;
}

/* Returns the position of `value` in a list such as "a|b|c", or -1. */
static int find_choice(const char *choices, const char *value)
{
	for (int index = 0; *choices; index++) {
		size_t length = strcspn(choices, "|");

		if (xr_word_equals(choices, length, value))
			return index;
		choices += length + (choices[length] == '|');
	}
	return -1;
}

/* As find_choice(), but an option that can be switched off takes any spelling of on and off. */
static int find_choice_or_switch(const char *choices, const char *value)
{
	static const char *const spellings[][2] = { { "off", "on" },
						    { "0", "1" },
						    { "none", "auto" } };
	bool is_on;

	if (xr_parse_switch(value, &is_on) == 0)
		for (size_t i = 0; i < sizeof(spellings) / sizeof(spellings[0]); i++)
			if (find_choice(choices, spellings[i][0]) >= 0)
				return find_choice(choices, spellings[i][is_on]);
	return find_choice(choices, value);
}

static bool set_choice(struct xr_options *options, enum key key, int choice)
{
	if (choice < 0)
		return false;
	if (key == MODE)
		options->mode = (enum xr_mode)(XR_MODE_STREAM + choice);
	else if (key == WHEN_FULL)
		options->when_full = (enum xr_when_full)(XR_FULL_WAIT + choice);
	else if (key == CLOCK)
		options->clock = (enum xr_clock_source)choice;
	else if (key == START)
		options->start_off = choice;
	else if (key == WAITS)
		options->waits = !choice;
	else if (key == FOLLOW_POINTERS)
		options->pointer_policy = (enum xr_pointer_policy)choice;
	else if (key == CPU)
		options->exact_cpu = choice;
	else if (key == RSEQ)
		options->own_rseq = choice;
	else if (key == COLLECTOR)
		options->no_collector = choice;
	else
		options->help = choice;
	return true;
}

static bool set_number(uint64_t *field, int (*parse)(const char *, uint64_t *), const char *value,
		       uint64_t minimum, uint64_t maximum)
{
	uint64_t number;

	if (parse(value, &number) || number < minimum || number > maximum)
		return false;
	*field = number;
	return true;
}

/* Parses `value` and stores it in the key's field. Returns false if the value is invalid. */
static bool set(struct xr_options *options, enum key key, const char *value)
{
	uint64_t duration_ns;
	size_t glob_bytes;

	switch (key) {
	case BUFFER:
		if (!set_number(&options->buffer_bytes, xr_parse_size, value, XR_MIN_BUFFER_BYTES,
				XR_MAX_BUFFER_BYTES))
			return false;
		options->caps_buffer = true;
		return true;
	case MIN_DURATION:
		return set_number(&options->min_duration_ns, xr_parse_duration, value, 0,
				  UINT64_MAX);
	case MAX_DEPTH:
		return set_number(&options->max_depth, xr_parse_count, value, 1, UINT32_MAX);
	case BUDGET:
		return set_number(&options->budget_ppm, xr_parse_percent, value, 1, 1000000);
	case TRIGGER:
		if (xr_options_trigger(value, &glob_bytes, &duration_ns))
			return false;
		options->triggers = true;
		return true;
	case ONLY:
	case SKIP:
		options->selects = true;
		return true;
	case ARGS:
		options->captures = true;
		return true;
	case OUT:
		if (strlen(value) >= sizeof(options->out))
			return false;
		memcpy(options->out, value, strlen(value) + 1);
		return true;
	default:
		return set_choice(options, key,
				  find_choice_or_switch(xr_option_keys[key].value, value));
	}
}

int xr_options_set(struct xr_options *options, const char *key, const char *value,
		   const char **expected)
{
	for (int i = 0; i < KEYS; i++) {
		if (strcmp(key, xr_option_keys[i].name) != 0)
			continue;
		*expected = xr_option_keys[i].value;
		return *value && set(options, (enum key)i, value) ? 0 : -EINVAL;
	}
	return -ENOENT;
}

/* Whether the unreadable word from `at` to `end` is, or has swallowed, a setting of `start`, as in
 * "mode=flight,start=off". */
static bool mentions_start(const struct xr_option_word *word, const char *at, const char *end)
{
	static const char setting[] = "start=";

	for (; (size_t)(end - at) >= strlen(setting); at++)
		if (xr_word_equals(at, strlen(setting), setting))
			return true;
	return xr_word_equals(word->key, strcspn(word->key, ":"), xr_option_keys[START].name);
}

void xr_options_parse(struct xr_options *options, const char *text,
		      void (*complain)(const char *message))
{
	struct xr_option_word word;
	char message[256];

	for (const char *at = text; xr_options_next(&text, &word); at = text) {
		const char *expected = NULL;
		int error = word.fault ? -EINVAL
				       : xr_options_set(options, word.key, word.value, &expected);

		/* Tracing by mistake costs the program more than not tracing by mistake. */
		bool stays_dormant = error && mentions_start(&word, at, text);

		options->start_off |= stays_dormant;
		if (!error || !complain)
			continue;
		if (word.fault)
			snprintf(message, sizeof(message), "'%.80s' %s", word.key, word.fault);
		else if (error == -ENOENT)
			snprintf(message, sizeof(message),
				 "unknown key '%.80s' (help=1 lists the keys)", word.key);
		else
			snprintf(message, sizeof(message),
				 "bad value '%.80s' for %.20s, which takes %s", word.value,
				 word.key, expected);
		if (stays_dormant)
			snprintf(message + strlen(message), sizeof(message) - strlen(message),
				 "; taken as start=off");
		complain(message);
	}
}
