/* pprof.c: writes a pprof Profile message. Each distinct stack is a sample with two values: its
 * calls and its self time. The file is compressed with gzip, as the format asks. The field numbers
 * below are those of pprof's profile.proto. */
#include "export/export.h"
#include "export/protobuf.h"
#include "trace/sources.h"

#include <zlib.h>

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME_NS = 9,
	PROFILE_DURATION_NS = 10,
	PROFILE_COMMENT = 13,

	TYPE_NAME = 1,
	TYPE_UNIT = 2,
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	ID = 1, /* of a mapping, a location and a function */
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_START_LINE = 5,

	MAIN_MAPPING = 1, /* the id of the mapping that stands for the executables */
};

enum {
	GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for a gzip header */
	GZIP_MEMORY_LEVEL = 8,
	GZIP_CHUNK_BYTES = 16 << 10,
};

struct pprof {
	struct xr_output *out;
	z_stream gzip;
	uint64_t strings;
	GHashTable *mappings; /* the ids of the libraries' mappings, by path */
};

/* Compresses the pending input into the output. */
static void run_gzip(struct pprof *self, int flush)
{
	do {
		self->gzip.next_out = (Bytef *)xr_output_reserve(self->out, GZIP_CHUNK_BYTES);
		self->gzip.avail_out = GZIP_CHUNK_BYTES;
		deflate(&self->gzip, flush);
		self->out->at = (char *)self->gzip.next_out;
	} while (self->gzip.avail_out == 0);
}

/* Frees `fields`. */
static void write_fields(struct pprof *self, GString *fields)
{
	self->gzip.next_in = (Bytef *)fields->str;
	self->gzip.avail_in = (uInt)fields->len;
	run_gzip(self, Z_NO_FLUSH);
	g_string_free(fields, TRUE);
}

/* Appends to the string table and returns the index. The entries may lie between other fields. */
static uint64_t write_string(struct pprof *self, const char *text)
{
	write_fields(self, xr_proto_text(NULL, PROFILE_STRING, text));
	return self->strings++;
}

static void write_message(struct pprof *self, unsigned field, GString *message)
{
	write_fields(self, xr_proto_nest(NULL, field, message));
}

static void write_type(struct pprof *self, const char *name, const char *unit)
{
	GString *type = xr_proto_number(NULL, TYPE_NAME, write_string(self, name));

	write_message(self, PROFILE_SAMPLE_TYPE,
		      xr_proto_number(type, TYPE_UNIT, write_string(self, unit)));
}

static uint64_t id_of(const struct xr_function *function)
{
	return xr_export_index(function) + 1;
}

static void write_mapping(struct pprof *self, uint64_t id, const char *file)
{
	GString *mapping = xr_proto_number(NULL, ID, id);

	xr_proto_number(mapping, MAPPING_FILE, write_string(self, file));
	write_message(self, PROFILE_MAPPING, xr_proto_number(mapping, MAPPING_HAS_FUNCTIONS, true));
}

static uint64_t mapping_of(struct pprof *self, const struct xr_module *module)
{
	if (!module || module->is_executable)
		return MAIN_MAPPING;

	uint64_t id = GPOINTER_TO_SIZE(g_hash_table_lookup(self->mappings, module->path));

	if (!id) {
		id = MAIN_MAPPING + 1 + g_hash_table_size(self->mappings);
		g_hash_table_insert(self->mappings, module->path, GSIZE_TO_POINTER(id));
		write_mapping(self, id, module->path);
	}
	return id;
}

/* Leaves out the system name: pprof would derive its own name from that, and merge overloads. */
static void write_function(struct pprof *self, const struct xr_function *function)
{
	GString *location = xr_proto_number(NULL, ID, id_of(function));
	GString *line = xr_proto_number(NULL, LINE_FUNCTION, id_of(function));
	GString *message = xr_proto_number(NULL, ID, id_of(function));

	xr_proto_number(message, FUNCTION_NAME, write_string(self, function->label));
	if (function->source_path) {
		xr_proto_number(message, FUNCTION_FILE, write_string(self, function->source_path));
		xr_proto_number(message, FUNCTION_START_LINE, function->source_line);
		xr_proto_number(line, LINE_NUMBER, function->source_line);
	}
	xr_proto_number(location, LOCATION_MAPPING, mapping_of(self, function->module));
	write_message(self, PROFILE_LOCATION, xr_proto_nest(location, LOCATION_LINE, line));
	write_message(self, PROFILE_FUNCTION, message);
}

static void write_sample(struct pprof *self, const struct xr_branch *branch)
{
	GString *stack = g_string_new(NULL);
	GString *values = xr_proto_varint(xr_proto_varint(NULL, branch->calls), branch->self_ns);

	for (const struct xr_node *node = &branch->node; node->parent; node = node->parent)
		xr_proto_varint(stack, id_of(node->key));
	write_message(
		self, PROFILE_SAMPLE,
		xr_proto_nest(xr_proto_nest(NULL, SAMPLE_LOCATIONS, stack), SAMPLE_VALUES, values));
}

static void write_head(struct pprof *self, const struct xr_export *export)
{
	const struct xr_trace *trace = export->trace;
	g_autoptr(GPtrArray) caveats = export->list_caveats(trace);
	g_autofree char *title = xr_export_title(trace);
	uint64_t last_ns = 0;

	write_string(self, "");
	write_type(self, "calls", "count");
	write_type(self, xr_weight_names[export->weight],
		   "nanoseconds"); /* the last is the default */
	write_mapping(self, MAIN_MAPPING, title);
	for (unsigned i = 0; i < caveats->len; i++)
		write_fields(self, xr_proto_number(NULL, PROFILE_COMMENT,
						   write_string(self, caveats->pdata[i])));
	for (unsigned i = 0; i < trace->processes->len; i++)
		last_ns = MAX(last_ns, ((struct xr_process *)trace->processes->pdata[i])->last_ns);
	write_fields(self, xr_proto_number(xr_proto_number(NULL, PROFILE_TIME_NS, trace->origin_ns),
					   PROFILE_DURATION_NS, last_ns));
}

static void write_profile(const struct xr_export *export, const struct xr_trie *trie)
{
	g_autoptr(GHashTable) mappings = g_hash_table_new(g_str_hash, g_str_equal);
	struct pprof self = { .out = export->out, .mappings = mappings };
	g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);

	if (deflateInit2(&self.gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("cannot compress: out of memory");
	xr_sources_find(export->trace);
	write_head(&self, export);
	for (const struct xr_branch *branch = xr_trie_next(trie->root, trie->root);
	     branch && !export->out->failed; branch = xr_trie_next(trie->root, &branch->node)) {
		if (g_hash_table_add(written, (void *)branch->node.key))
			write_function(&self, xr_branch_function(branch));
		write_sample(&self, branch);
	}
	run_gzip(&self, Z_FINISH);
	deflateEnd(&self.gzip);
}

bool xr_export_pprof(const struct xr_export *export, GError **error)
{
	return xr_export_merged(export, write_profile, error);
}
