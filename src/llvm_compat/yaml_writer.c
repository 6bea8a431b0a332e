#include "llvm_compat/yaml_writer.h"

#include "llvm_compat/convert.h"
#include "symbols/names.h"
#include "util/slots.h"
#include "util/yaml_parser.h"

#include <inttypes.h>

enum {
	LINE_BYTES = 256, /* a record without its name, arguments and data */
};

struct yaml_writer {
	struct xr_writer writer;
	GArray *functions; /* char *, by function: ", func-id: 1, function: f" */
	GStringChunk *strings;
	GString *scalar;
	uint64_t records;
	struct xr_event place; /* the CPU, thread and process of the last record; and their text */
	char place_text[LINE_BYTES / 2];
	size_t place_bytes;
};

static bool reads_as_other_type(const char *text)
{
	static const char *const words[] = { "true", "false", "null", ".inf", ".nan" };
	char *end;

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (g_ascii_strcasecmp(text, words[i]) == 0)
			return true;
	if (!g_ascii_isdigit(*text) && *text != '.')
		return false;
	g_ascii_strtod(text, &end);
	return !*end || g_str_has_prefix(text, "0o");
}

static bool can_be_bare(const char *text)
{
	size_t length = strlen(text);

	return length && strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_^.- ") == length &&
	       text[0] != '-' && text[0] != ' ' && text[length - 1] != ' ' &&
	       !reads_as_other_type(text);
}

static void append_escaped(GString *out, const char *text, const char *end)
{
	static const char short_forms[] = {
		[0] = '0',	['\a'] = 'a', ['\b'] = 'b', ['\t'] = 't',
		['\n'] = 'n',	['\v'] = 'v', ['\f'] = 'f', ['\r'] = 'r',
		['\033'] = 'e', ['"'] = '"',  ['\\'] = '\\'
	};

	g_string_append_c(out, '"');
	for (; text < end; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		if (c < sizeof(short_forms) && short_forms[c])
			g_string_append_printf(out, "\\%c", short_forms[c]);
		else if (g_unichar_isprint(c) && c != 0x2028 && c != 0x2029)
			g_string_append_unichar(out, c);
		else
			g_string_append_printf(out,
					       c <= 0xff     ? "\\x%02X"
					       : c <= 0xffff ? "\\u%04X"
							     : "\\U%08X",
					       c);
	}
	g_string_append_c(out, '"');
}

static bool is_utf8(const char *text, const char *end)
{
	while (!g_utf8_validate_len(text, (size_t)(end - text), &text))
		if (*text++ != '\0')
			return false;
	return true;
}

static void append_scalar(GString *out, const char *bytes, size_t size_bytes)
{
	size_t start = out->len, printable = 0;

	while (printable < size_bytes && g_ascii_isprint(bytes[printable]))
		printable++;
	if (printable == size_bytes) {
		g_string_append_len(out, bytes, (gssize)size_bytes);
		if (can_be_bare(out->str + start))
			return;
		g_string_truncate(out, start);
		g_string_append_c(out, '\'');
		for (size_t i = 0; i < size_bytes; i++)
			g_string_append_len(out, bytes[i] == '\'' ? "''" : bytes + i,
					    1 + (bytes[i] == '\''));
		g_string_append_c(out, '\'');
	} else if (is_utf8(bytes, bytes + size_bytes)) {
		append_escaped(out, bytes, bytes + size_bytes);
	} else {
		g_autofree char *base64 = g_base64_encode((const guchar *)bytes, size_bytes);

		g_string_append_printf(out, "!!binary '%s'", base64);
	}
}

static const char *function_text(struct yaml_writer *self, struct xr_thread *thread, uint32_t id)
{
	static const struct xr_function none = { .name = (char *)"#0", .symbol = (char *)"" };
	const struct xr_function *function = id ? xr_process_function(thread->process, id) : &none;
	char **text = XR_SLOT(self->functions, char *, id ? function->index + 1 : 0);

	if (!*text) {
		g_autofree char *name = xr_conversion_name(self->writer.conversion, function);

		g_string_printf(self->scalar, ", func-id: %d, function: ", (int32_t)id);
		append_scalar(self->scalar, name, strlen(name));
		*text = g_string_chunk_insert(self->strings, self->scalar->str);
	}
	return *text;
}

static char *put_place(struct yaml_writer *self, char *at, const struct xr_event *event)
{
	struct xr_event *place = &self->place;

	if (!self->place_bytes || event->cpu != place->cpu || event->tid != place->tid ||
	    event->pid != place->pid) {
		char *end = xr_put_decimal(XR_PUT_LITERAL(self->place_text, ", cpu: "), event->cpu);

		end = xr_put_decimal(XR_PUT_LITERAL(end, ", thread: "), event->tid);
		if (event->pid)
			end = xr_put_decimal(XR_PUT_LITERAL(end, ", process: "), event->pid);
		self->place_bytes = (size_t)(XR_PUT_LITERAL(end, ", kind: ") - self->place_text);
		*place = *event;
	}
	return mempcpy(at, self->place_text, self->place_bytes);
}

static bool write_record(void *data, struct xr_thread *thread, const struct xr_event *event)
{
	struct yaml_writer *self = data;
	struct xr_output *out = self->writer.conversion->out;
	bool has_payload = event->kind >= XR_EV_CUSTOM;
	char *at = xr_output_reserve(out, LINE_BYTES);

	self->records++;
	out->at = xr_put_decimal(XR_PUT_LITERAL(at, "\n  - { type: "), event->type);
	xr_output_text(out, function_text(self, thread, event->id));
	for (size_t i = 0; !has_payload && i < event->size_bytes; i += sizeof(uint64_t))
		xr_output_printf(out, "%s%" PRIu64 "%s", i ? ", " : ", args: [ ",
				 xr_load_u64(event->data + i),
				 i + sizeof(uint64_t) == event->size_bytes ? " ]" : "");
	at = put_place(self, xr_output_reserve(out, LINE_BYTES), event);
	at = stpcpy(at, xr_yaml_event_kinds[event->kind]);
	at = xr_put_decimal(XR_PUT_LITERAL(at, ", tsc: "), event->tsc);
	if (!has_payload) {
		out->at = XR_PUT_LITERAL(at, ", data: '' }");
		return !out->failed;
	}
	out->at = at;
	append_scalar(g_string_assign(self->scalar, ", data: "), (const char *)event->data,
		      event->size_bytes);
	xr_output_text(out, g_string_append(self->scalar, " }")->str);
	return !out->failed;
}

static const char *bool_text(bool value)
{
	return value ? "true" : "false";
}

bool xr_convert_to_yaml(struct xr_writer writer, GError **error)
{
	g_autoptr(GArray) functions = xr_slots_new(sizeof(char *), NULL);
	g_autoptr(GStringChunk) strings = g_string_chunk_new(LINE_BYTES);
	g_autoptr(GString) scalar = g_string_new(NULL);
	struct yaml_writer self = { writer, functions, strings, .scalar = scalar };
	const struct xr_log_header *header = &writer.header;
	struct xr_output *out = writer.conversion->out;

	xr_output_printf(out,
			 "---\nheader:\n"
			 "  version:         %u\n"
			 "  type:            %u\n"
			 "  constant-tsc:    %s\n"
			 "  nonstop-tsc:     %s\n"
			 "  cycle-frequency: %" PRIu64 "\nrecords:",
			 header->version, header->type,
			 bool_text(header->flags & XR_LOG_CONSTANT_TSC),
			 bool_text(header->flags & XR_LOG_NONSTOP_TSC), header->ticks_per_second);
	self.writer.write = write_record;
	if (!xr_writer_run(&self.writer, error))
		return false;
	xr_output_text(out, self.records ? "\n...\n" : "         []\n...\n");
	return true;
}

void xr_yaml_write_map(struct xr_output *out, const struct xr_symbols *symbols, bool symbolize,
		       bool mangled)
{
	g_autoptr(GString) scalar = g_string_new(NULL);

	xr_output_text(out, symbols->sleds->len ? "---\n" : "---\n[]\n");
	for (unsigned i = 0; i < symbols->sleds->len; i++) {
		const struct xr_sled *sled = &g_array_index(symbols->sleds, struct xr_sled, i);

		if (i == 0 || sled->id != sled[-1].id) {
			const char *symbol = symbolize ? xr_symbols_symbol(symbols, sled->id) : "";
			g_autofree char *name =
				!symbol	  ? g_strdup_printf("@(%" PRIx64 ")", sled->function)
				: mangled ? g_strdup(symbol)
					  : xr_name_demangle(symbol);

			append_scalar(g_string_truncate(scalar, 0), name, strlen(name));
		}
		xr_output_printf(out,
				 "- { id: %d, address: 0x%" PRIX64 ", function: 0x%" PRIX64
				 ", kind: %s, always-instrument: %s, function-name: %s",
				 (int32_t)sled->id, sled->address, sled->function,
				 xr_yaml_sled_kinds[sled->kind], bool_text(sled->always_instrument),
				 scalar->str);
		if (sled->version)
			xr_output_printf(out, ", version: %u", sled->version);
		xr_output_text(out, " }\n");
	}
	xr_output_text(out, "...\n");
}
