/* Properties of the decoders and the writers, on seeded events. */
#include "script.h"
#include "suite.h"

#include "llvm_compat/convert.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

static const enum xr_convert_format formats[] = { XR_CONVERT_RAW, XR_CONVERT_FDR, XR_CONVERT_YAML };

static void describe(GString *lines, const struct xr_event *event)
{
	g_autofree char *data = g_base64_encode(event->data, event->size_bytes);

	g_string_append_printf(lines,
			       "- { kind: %s, func-id: %u, type: %u, process: %u, thread: %u, cpu: "
			       "%u, tsc: %" PRIu64,
			       (const char *[]){ "function-enter", "function-exit",
						 "function-tail-exit", "function-enter-arg",
						 "custom-event", "typed-event" }[event->kind],
			       event->kind < XR_EV_CUSTOM ? event->id : 0, event->type, event->pid,
			       event->tid, event->cpu, event->tsc);
	if (event->kind >= XR_EV_CUSTOM)
		g_string_append_printf(lines, ", data: !!binary '%s'", data);
	for (size_t i = 0; event->kind < XR_EV_CUSTOM && i < event->size_bytes; i += 8)
		g_string_append_printf(lines, "%s%" PRIu64 "%s", i ? ", " : ", args: [ ",
				       xr_load_u64(event->data + i),
				       i + 8 < event->size_bytes ? "" : " ]");
	g_string_append(lines, " }\n");
}

static size_t make_payload(GRand *random, uint8_t *out)
{
	static const char *const pieces[] = { "a",
					      " ",
					      "'",
					      "\"",
					      "\\",
					      "\n",
					      "\t",
					      "#",
					      ": ",
					      ",",
					      "}",
					      "true",
					      "12",
					      "-",
					      "é",
					      "\xc2\x85",
					      "\xe2\x80\xa8",
					      "\xef\xbb\xbf",
					      "\xef\xbf\xbf",
					      "😀",
					      "\x7f",
					      "\xff",
					      "" };
	size_t size_bytes = 0;

	for (int count = g_rand_int_range(random, 0, 4); count > 0; count--) {
		const char *piece = pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))];

		do /* the empty piece stands for a NUL */
			out[size_bytes++] = (uint8_t)*piece;
		while (*piece && *++piece);
	}
	return size_bytes;
}

/* Their lines, in time order. */
static char *make_events(unsigned seed, int count, enum xr_convert_format format)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	GString *lines = g_string_new(NULL);
	struct xr_event event = { .pid = 7, .tid = 7, .tsc = (uint64_t)seed << 56 };
	uint8_t data[24];

	for (event.data = data; count > 0; count--) {
		event.kind = g_rand_int_range(random, 0, format == XR_CONVERT_RAW ? 4 : 6);
		event.id = g_rand_int_range(random, 1, 1 << g_rand_int_range(random, 1, 29));
		event.tsc +=
			1 + ((uint64_t)g_rand_int(random) << 2 >> g_rand_int_range(random, 0, 34));
		event.type = event.kind == XR_EV_TYPED ? (uint16_t)g_rand_int(random) : 0;
		if (g_rand_int_range(random, 0, 4) == 0)
			event.tid = g_rand_int_range(random, 7, 10);
		if (g_rand_int_range(random, 0, 8) == 0)
			event.cpu = (uint8_t)g_rand_int(random);
		for (size_t i = 0; i < sizeof(data); i++)
			data[i] = (uint8_t)g_rand_int(random);
		event.size_bytes = event.kind == XR_EV_ENTER_ARG
					   ? 8 * (size_t)g_rand_int_range(random, 0, 4)
				   : event.kind >= XR_EV_CUSTOM ? make_payload(random, data)
								: 0;
		describe(lines, &event);
	}
	return g_string_free(lines, FALSE);
}

struct teller {
	struct xr_decoder decoder;
	GString *lines;
};

static bool tell_event(struct xr_decoder *decoder, const struct xr_event *event)
{
	GString *lines = ((struct teller *)decoder)->lines;
	struct xr_event one = *event;

	for (uint64_t i = 0; event->kind == XR_EV_RUN && i < event->count; i++) {
		xr_run_next(&one);
		describe(lines, &one);
	}
	if (event->kind <= XR_EV_TYPED)
		describe(lines, event);
	return true;
}

static void close_file(const char *path)
{
	close((int)g_ascii_strtoll(strrchr(path, '/') + 1, NULL, 10));
}

/* Empty for a file that is refused. */
static char *decode(const void *bytes, size_t size_bytes, struct xr_damage *damage)
{
	const char *path = script_file(bytes, size_bytes);
	struct xr_log *log = xr_log_open(path, XR_FORMAT_ANY, NULL);
	struct teller teller = { { .emit = tell_event }, g_string_new(NULL) };

	*damage = (struct xr_damage){ 0 };
	if (log && xr_log_decode(log, &teller.decoder, NULL))
		*damage = log->damage;
	xr_log_close(log);
	close_file(path);
	return g_string_free(teller.lines, FALSE);
}

static GString *convert(const GString *log, enum xr_convert_format format)
{
	const char *paths[] = { script_file(log->str, log->len), NULL },
		   *result = script_file("", 0);
	struct xr_trace_options options = { .in_ticks = true, .by_id = true };
	struct xr_conversion conversion = { xr_trace_open(script_series(paths), &options),
					    xr_output_open(result, NULL), format, .sort = true };
	g_autofree char *bytes = NULL;
	size_t size_bytes;

	ck_assert(xr_convert(&conversion, NULL));
	ck_assert(xr_output_close(conversion.out, true, NULL));
	ck_assert(g_file_get_contents(result, &bytes, &size_bytes, NULL));
	xr_trace_close(conversion.trace);
	close_file(paths[0]);
	close_file(result);
	return g_string_new_len(bytes, (gssize)size_bytes);
}

static GString *encode(const char *events, enum xr_convert_format format)
{
	g_autoptr(GString) yaml =
		g_string_new("header: { version: 3, cycle-frequency: 1 }\nrecords:\n");

	return convert(g_string_append(yaml, events), format);
}

static void expect_events(const GString *log, const char *events)
{
	struct xr_damage damage;
	g_autofree char *found = decode(log->str, log->len, &damage);

	ck_assert_msg(strcmp(found, events) == 0, "expected:\n%.1000s\nfound:\n%.1000s", events,
		      found);
	ck_assert_uint_eq(damage.places, 0);
}

static GString *compress(const GString *log)
{
	GString *packed = g_string_set_size(g_string_new(NULL), ZSTD_compressBound(log->len));
	ZSTD_CCtx *zstd = ZSTD_createCCtx();

	ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
	g_string_set_size(packed,
			  ZSTD_compress2(zstd, packed->str, packed->len, log->str, log->len));
	ZSTD_freeCCtx(zstd);
	return packed;
}

START_TEST(every_format_gives_back_the_events_that_it_was_given)
{
	for (unsigned seed = 0; seed < 30; seed++) {
		g_autofree char *events = make_events(seed * 8, 200, formats[seed % 3]);
		g_autoptr(GString) first = encode(events, formats[seed % 3]);
		g_autoptr(GString) packed = compress(first);
		g_autoptr(GString) second = convert(first, XR_CONVERT_YAML);
		g_autoptr(GString) third = convert(second, XR_CONVERT_FDR);

		expect_events(first, events);
		expect_events(packed, events);
		expect_events(second, events);
		expect_events(third, events);
	}
}
END_TEST

/* An entry whose arguments are cut off keeps those that are there. */
static bool is_prefix(char *found, const char *events)
{
	size_t length = strlen(found);

	while (length && strchr(" ]}\n", found[length - 1]))
		length--;
	return strncmp(found, events, length) == 0 && (!length || strchr(" ,", events[length]));
}

START_TEST(a_log_cut_anywhere_gives_a_prefix_of_its_events)
{
	for (unsigned i = 0; i < 2 * G_N_ELEMENTS(formats); i++) {
		g_autofree char *events = make_events(i, i % 3 == 2 ? 8 : 30, formats[i % 3]);
		g_autoptr(GString) plain = encode(events, formats[i % 3]);
		g_autoptr(GString) packed = compress(plain);
		const GString *log = i < G_N_ELEMENTS(formats) ? plain : packed;
		size_t found_bytes = 0;

		for (size_t cut = 0; cut <= log->len; cut++) {
			struct xr_damage damage;
			g_autofree char *found = decode(log->str, cut, &damage);

			if (!is_prefix(found, events) || strlen(found) < found_bytes)
				ck_abort_msg("log %u cut at %zu gives:\n%.2000s", i, cut, found);
			found_bytes = strlen(found);
		}
		ck_assert_uint_eq(found_bytes, strlen(events));
	}
}
END_TEST

START_TEST(damage_costs_only_the_events_near_it)
{
	for (unsigned seed = 0; seed < 60; seed++) {
		g_autofree char *events = make_events(seed, 300, formats[seed % 3]);
		g_autoptr(GString) log = encode(events, formats[seed % 3]);
		gssize place = (gssize)(log->len / 2 + seed);
		struct xr_damage damage;

		/* Bytes are overwritten, or else the rest moves. */
		g_string_erase(log, place, seed % 2 ? 67 : 80);
		for (int i = 0; i < 80; i++)
			g_string_insert_c(log, place, '\xff');

		g_autofree char *found = decode(log->str, log->len, &damage);
		size_t kept_bytes = strlen(events) / 3;

		ck_assert_uint_ge(damage.places, 1);
		ck_assert_uint_ge(strlen(found), strlen(events) * 3 / 4);
		ck_assert(strncmp(found, events, kept_bytes) == 0);
		ck_assert_msg(strstr(found, events + 2 * kept_bytes), "seed %u", seed);
	}
}
END_TEST

START_TEST(a_damaged_zstd_frame_costs_only_itself)
{
	g_autofree char *events = make_events(1, 300, XR_CONVERT_FDR);
	g_autoptr(GString) log = encode(events, XR_CONVERT_FDR);
	g_autoptr(GString) frames = g_string_new(NULL);
	size_t third = log->len / 3 + 1;
	struct xr_damage damage;

	for (size_t at = 0; at < log->len; at += third) {
		g_autoptr(GString) part =
			g_string_new_len(log->str + at, (gssize)MIN(third, log->len - at));
		g_autoptr(GString) packed = compress(part);

		if (at == third)
			memset(packed->str, 0, 8);
		g_string_append_len(frames, packed->str, (gssize)packed->len);
	}

	g_autofree char *found = decode(frames->str, frames->len, &damage);

	ck_assert_uint_ge(damage.skipped_bytes, 1);
	ck_assert(strncmp(found, events, strlen(events) / 5) == 0);
	ck_assert(strstr(found, events + strlen(events) * 4 / 5));
}
END_TEST

/* A frame that is too large for the stream to hold lies between two small ones. */
START_TEST(no_byte_of_a_frame_that_fails_its_checksum_is_read)
{
	const size_t large_bytes = 9 << 20;
	g_autoptr(GString) small = g_string_new("small"), large = g_string_new(NULL);

	memset(g_string_set_size(large, large_bytes)->str, 'x', large_bytes);
	for (int is_damaged = 0; is_damaged < 2; is_damaged++) {
		g_autoptr(GString) file = compress(large), edge = compress(small);
		struct xr_stream stream;

		file->str[file->len - 1] = (char)(file->str[file->len - 1] ^ is_damaged);
		g_string_prepend_len(file, edge->str, (gssize)edge->len);
		g_string_append_len(file, edge->str, (gssize)edge->len);

		int fd = open(script_file(file->str, file->len), O_RDONLY | O_CLOEXEC);

		xr_stream_init(&stream, fd, file->len, true);
		ck_assert_uint_eq(xr_stream_skip(&stream, UINT64_MAX),
				  2 * small->len + (is_damaged ? 0 : large_bytes));
		ck_assert_uint_eq(stream.bad_bytes, is_damaged ? file->len - 2 * edge->len : 0);
		ck_assert_uint_eq(stream.next_hole, is_damaged ? small->len : UINT64_MAX);
		ck_assert_uint_lt(stream.window_bytes, large_bytes);
		xr_stream_fini(&stream);
		close(fd);
	}
}
END_TEST

XR_SUITE(logs, no_byte_of_a_frame_that_fails_its_checksum_is_read,
	 every_format_gives_back_the_events_that_it_was_given,
	 a_log_cut_anywhere_gives_a_prefix_of_its_events, damage_costs_only_the_events_near_it,
	 a_damaged_zstd_frame_costs_only_itself)
