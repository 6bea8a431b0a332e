#include "symbols/symbols.h"

#include "symbols/linker_map.h"
#include "util/errors.h"
#include "util/yaml_parser.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	NAME_LIMIT_BYTES = 1 << 20,
};

static bool read_elf(struct xr_symbols *symbols, GError **error)
{
	uint64_t address, size_bytes;

	symbols->is_executable =
		xr_binary_section(symbols->binary, ".interp", &address, &size_bytes);
	for (struct xr_map_walk walk = { 0 }; xr_map_next(xr_binary_map(symbols->binary), &walk);) {
		if (walk.sled.kind > XR_SLED_TYPED_EVENT || walk.sled.version > XR_MAP_MAX_VERSION)
			return XR_FAIL(error, "%s: sled %u has the unknown %s %u", symbols->path,
				       symbols->sleds->len + 1,
				       walk.sled.version > XR_MAP_MAX_VERSION ? "version" : "kind",
				       walk.sled.version > XR_MAP_MAX_VERSION ? walk.sled.version
									      : walk.sled.kind);
		g_array_append_val(symbols->sleds, walk.sled);
	}
	return symbols->sleds->len ||
	       XR_FAIL(error,
		       "%s has no instrumentation map: build it with clang -fxray-instrument, or "
		       "with gcc $(pkg-config --cflags xrayd-gcc)",
		       symbols->path);
}

static void read_sleds(struct xr_symbols *symbols, struct xr_yaml *yaml)
{
	enum {
		ID,
		ADDRESS,
		FUNCTION,
		KIND,
		ALWAYS,
		NAME,
		SLED_VERSION,
		FIELDS
	};
	static const struct xr_yaml_field fields[FIELDS + 1] = {
		[ID] = { "id", XR_YAML_ID, .required = true },
		[ADDRESS] = { "address", XR_YAML_NUMBER, true, .max = UINT64_MAX },
		[FUNCTION] = { "function", XR_YAML_NUMBER, true, .max = UINT64_MAX },
		[KIND] = { "kind", XR_YAML_CHOICE, true, .choices = xr_yaml_sled_kinds },
		[ALWAYS] = { "always-instrument", .type = XR_YAML_BOOL },
		[NAME] = { "function-name", XR_YAML_BYTES, .max = NAME_LIMIT_BYTES },
		[SLED_VERSION] = { "version", XR_YAML_NUMBER, .max = UINT8_MAX },
	};
	g_autoptr(GString) name = g_string_new(NULL);
	struct xr_yaml_value values[FIELDS] = { [NAME].bytes = name };

	while (xr_yaml_next(yaml) && yaml->event.type != YAML_SEQUENCE_END_EVENT &&
	       xr_yaml_read_mapping(yaml, fields, values)) {
		struct xr_sled sled = { values[ADDRESS].number,
					values[FUNCTION].number,
					(uint32_t)values[ID].number,
					(uint8_t)values[KIND].number,
					(uint8_t)values[SLED_VERSION].number,
					values[ALWAYS].number };

		g_array_append_val(symbols->sleds, sled);
		/* "@(address)" is how a map says that it has no name. */
		if (*name->str && !g_str_has_prefix(name->str, "@("))
			g_hash_table_insert(symbols->names, GUINT_TO_POINTER(sled.id),
					    g_strdup(name->str));
	}
}

static bool read_yaml(struct xr_symbols *symbols, int fd, GError **error)
{
	struct xr_stream stream;
	struct xr_yaml yaml;

	xr_stream_init(&stream, fd, INT64_MAX, false);

	bool is_list =
		xr_yaml_init(&yaml, &stream, 1) && yaml.event.type == YAML_SEQUENCE_START_EVENT;

	if (is_list)
		read_sleds(symbols, &yaml);
	xr_yaml_fini(&yaml);
	xr_stream_fini(&stream);
	if (stream.error)
		return XR_FAIL(error, "%s: %s", symbols->path,
			       stream.error == ESPIPE ? "a map must be a file, not a pipe"
						      : g_strerror(stream.error));
	if (!is_list)
		return XR_FAIL(error,
			       "%s is neither a 64-bit little-endian ELF file nor a YAML "
			       "instrumentation map%s%s",
			       symbols->path, *yaml.problem ? ": " : "", yaml.problem);
	return !*yaml.problem || XR_FAIL(error, "%s: %s", symbols->path, yaml.problem);
}

static bool read_map(struct xr_symbols *symbols, enum xr_map_format format, GError **error)
{
	int fd = open(symbols->path, O_RDONLY | O_CLOEXEC);
	bool good;

	if (fd < 0)
		return XR_FAIL(error, "%s: %s", symbols->path, g_strerror(errno));
	if (xr_binary_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), &symbols->binary) == 0)
		good = format != XR_MAP_YAML
			       ? read_elf(symbols, error)
			       : XR_FAIL(error, "%s is an ELF file, not YAML", symbols->path);
	else if (format == XR_MAP_ELF)
		good = XR_FAIL(error, "%s is not a 64-bit little-endian ELF file", symbols->path);
	else
		good = read_yaml(symbols, fd, error);
	close(fd);
	return good;
}

struct xr_symbols *xr_symbols_open(const char *path, enum xr_map_format format, GError **error)
{
	struct xr_symbols *symbols = g_new0(struct xr_symbols, 1);

	symbols->path = g_strdup(path);
	symbols->sleds = g_array_new(FALSE, FALSE, sizeof(struct xr_sled));
	symbols->first_sleds = g_hash_table_new(NULL, NULL);
	symbols->names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	if (!read_map(symbols, format, error)) {
		xr_symbols_close(symbols);
		return NULL;
	}
	for (unsigned i = symbols->sleds->len; i > 0; i--)
		g_hash_table_insert(
			symbols->first_sleds,
			GUINT_TO_POINTER(g_array_index(symbols->sleds, struct xr_sled, i - 1).id),
			GUINT_TO_POINTER(i));
	return symbols;
}

bool xr_symbols_add_linker_map(struct xr_symbols *symbols, const char *path, GError **error)
{
	g_autoptr(GHashTable) names = xr_linker_map_read(path, symbols->binary, error);

	for (unsigned i = 0; names && i < symbols->sleds->len; i++) {
		const struct xr_sled *sled = &g_array_index(symbols->sleds, struct xr_sled, i);
		const char *name = g_hash_table_lookup(names, (void *)sled->function);

		if (name && !g_hash_table_contains(symbols->names, GUINT_TO_POINTER(sled->id)))
			g_hash_table_insert(symbols->names, GUINT_TO_POINTER(sled->id),
					    g_strdup(name));
	}
	return names != NULL;
}

void xr_symbols_close(struct xr_symbols *symbols)
{
	if (!symbols)
		return;
	g_hash_table_unref(symbols->names);
	g_hash_table_unref(symbols->first_sleds);
	g_array_unref(symbols->sleds);
	xr_binary_close(symbols->binary);
	g_free(symbols->path);
	g_free(symbols);
}

bool xr_symbols_address(const struct xr_symbols *symbols, uint32_t id, uint64_t *address)
{
	unsigned position =
		GPOINTER_TO_UINT(g_hash_table_lookup(symbols->first_sleds, GUINT_TO_POINTER(id)));

	if (position)
		*address = g_array_index(symbols->sleds, struct xr_sled, position - 1).function;
	return position != 0;
}

const char *xr_symbols_symbol(const struct xr_symbols *symbols, uint32_t id)
{
	const char *symbol = NULL;
	uint64_t address;

	if (symbols->binary && xr_symbols_address(symbols, id, &address))
		symbol = xr_binary_symbol(symbols->binary, address);
	return symbol ? symbol : g_hash_table_lookup(symbols->names, GUINT_TO_POINTER(id));
}

struct xr_function_names *xr_symbols_names(const struct xr_symbols *symbols, uint32_t id)
{
	const char *symbol = g_hash_table_lookup(symbols->names, GUINT_TO_POINTER(id));
	struct xr_function_names *names = NULL;
	uint64_t address = 0;

	if (xr_symbols_address(symbols, id, &address) && symbols->binary)
		names = xr_names_from_binary(symbols->binary, address);
	if (!names && symbol) {
		names = xr_names_new(symbol, NULL);
		names->address = address;
	}
	return names;
}
