#include "symbols/binary.h"

#include "symbols/members.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* One address range of a compilation unit. clang writes no .debug_aranges for libdw to use. */
struct unit_range {
	uint64_t start;
	uint64_t end;
	Dwarf_Die unit;
};

struct xr_binary {
	int fd;
	struct stat status; /* when it was opened */
	Elf *elf;
	char *build_id;
	const Elf64_Phdr *segments;
	size_t segment_count;
	struct xr_map map;
	GArray *functions; /* the address of each id, from 1 */
	Dwfl *dwfl;
	Dwfl_Module *module;
	struct xr_symbol_table table; /* zeroes until first used */
	GArray *ranges;		      /* by address; NULL until first used */
	Dwarf_Addr dwarf_bias;
};

static char *read_build_id(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &bytes);
	GString *hex = g_string_new(NULL);

	for (ssize_t i = 0; i < size; i++)
		g_string_append_printf(hex, "%02x", ((const uint8_t *)bytes)[i]);
	return g_string_free(hex, FALSE);
}

static bool relocated_value(Elf *elf, const GElf_Shdr *section, const GElf_Rela *rela,
			    uint64_t *value)
{
	GElf_Sym symbol;

	*value = (uint64_t)rela->r_addend;
	switch (GELF_R_TYPE(rela->r_info)) {
	case R_X86_64_RELATIVE:
	case R_AARCH64_RELATIVE:
		return true;
	case R_X86_64_64:
	case R_AARCH64_ABS64:
		if (!gelf_getsym(elf_getdata(elf_getscn(elf, section->sh_link), NULL),
				 (int)GELF_R_SYM(rela->r_info), &symbol))
			return false;
		*value += symbol.st_value;
		return true;
	default:
		return false;
	}
}

/* In a PIE, entries of versions 0 and 1 are zeroes that the loader fills in. */
static void relocate(Elf *elf, uint8_t *bytes, const struct xr_map *map)
{
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		GElf_Shdr section;
		GElf_Rela rela;
		uint64_t value;

		if (!gelf_getshdr(scn, &section) || section.sh_type != SHT_RELA ||
		    !(section.sh_flags & SHF_ALLOC))
			continue;

		Elf_Data *data = elf_getdata(scn, NULL);

		for (int i = 0; gelf_getrela(data, i, &rela); i++) {
			uint64_t offset = rela.r_offset - map->address;

			if (offset <= map->size_bytes - sizeof(value) &&
			    relocated_value(elf, &section, &rela, &value))
				memcpy(bytes + offset, &value, sizeof(value));
		}
	}
}

static bool holds_absolute_addresses(const struct xr_map *map)
{
	for (struct xr_map_walk walk = { 0 }; xr_map_next(map, &walk);)
		if (walk.sled.version < 2)
			return true;
	return false;
}

static Elf_Scn *find_section(Elf *elf, const char *name, GElf_Shdr *section)
{
	Elf_Scn *scn = NULL;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	while ((scn = elf_nextscn(elf, scn)))
		if (gelf_getshdr(scn, section) &&
		    g_strcmp0(elf_strptr(elf, names, section->sh_name), name) == 0)
			break;
	return scn;
}

/* Takes ownership of `bytes`. */
static void use_map(struct xr_binary *binary, uint8_t *bytes, size_t size_bytes, uint64_t address)
{
	binary->map = (struct xr_map){ bytes, size_bytes, address };
	if (holds_absolute_addresses(&binary->map))
		relocate(binary->elf, bytes, &binary->map);
	for (struct xr_map_walk walk = { 0 }; xr_map_next(&binary->map, &walk);)
		if (walk.sled.id > binary->functions->len)
			g_array_append_val(binary->functions, walk.sled.function);
}

void xr_binary_set_map(struct xr_binary *binary, const struct xr_map *map)
{
	use_map(binary, g_memdup2(map->bytes, map->size_bytes), map->size_bytes, map->address);
}

/* elf_rawdata() would keep a second copy of the map, which can be large. */
static void read_map(struct xr_binary *binary)
{
	GElf_Shdr section;

	if (!find_section(binary->elf, XR_MAP_SECTION, &section) || section.sh_type == SHT_NOBITS ||
	    section.sh_size < XR_MAP_ENTRY_BYTES ||
	    section.sh_size > (uint64_t)binary->status.st_size)
		return;

	g_autofree uint8_t *bytes = g_malloc(section.sh_size);

	if (TEMP_FAILURE_RETRY(pread(binary->fd, bytes, section.sh_size,
				     (off_t)section.sh_offset)) == (ssize_t)section.sh_size)
		use_map(binary, g_steal_pointer(&bytes), section.sh_size, section.sh_addr);
}

static Elf *begin_elf(int fd)
{
	GElf_Ehdr header;

	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (gelf_getehdr(elf, &header) && header.e_ident[EI_CLASS] == ELFCLASS64 &&
	    header.e_ident[EI_DATA] == ELFDATA2LSB)
		return elf;
	elf_end(elf);
	return NULL;
}

int xr_binary_open(int fd, struct xr_binary **binary)
{
	Elf *elf = begin_elf(fd);

	if (!elf) {
		close(fd);
		return -ENOEXEC;
	}

	struct xr_binary *self = g_new0(struct xr_binary, 1);

	self->fd = fd;
	fstat(fd, &self->status);
	self->elf = elf;
	self->build_id = read_build_id(elf);
	self->functions = g_array_new(FALSE, FALSE, sizeof(uint64_t));
	read_map(self);
	self->segments = elf64_getphdr(elf);
	if (self->segments)
		elf_getphdrnum(elf, &self->segment_count);
	*binary = self;
	return 0;
}

void xr_binary_close(struct xr_binary *binary)
{
	if (!binary)
		return;
	g_clear_pointer(&binary->ranges, g_array_unref);
	xr_symbol_table_fini(&binary->table);
	dwfl_end(binary->dwfl);
	g_array_unref(binary->functions);
	g_free((void *)binary->map.bytes);
	g_free(binary->build_id);
	elf_end(binary->elf);
	close(binary->fd);
	g_free(binary);
}

bool xr_binary_was_overwritten(const struct xr_binary *binary)
{
	struct stat now;

	return fstat(binary->fd, &now) || now.st_size != binary->status.st_size ||
	       now.st_mtim.tv_sec != binary->status.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != binary->status.st_mtim.tv_nsec;
}

const char *xr_binary_build_id(struct xr_binary *binary)
{
	return binary->build_id;
}

bool xr_binary_section(struct xr_binary *binary, const char *name, uint64_t *address,
		       uint64_t *size_bytes)
{
	GElf_Shdr section;

	if (!find_section(binary->elf, name, &section))
		return false;
	*address = section.sh_addr;
	*size_bytes = section.sh_size;
	return true;
}

const struct xr_map *xr_binary_map(struct xr_binary *binary)
{
	return &binary->map;
}

const Elf64_Phdr *xr_binary_segments(struct xr_binary *binary, size_t *count)
{
	*count = binary->segment_count;
	return binary->segments;
}

uint64_t xr_binary_function_address(struct xr_binary *binary, uint32_t id)
{
	if (id == 0 || id > binary->functions->len)
		return 0;
	return g_array_index(binary->functions, uint64_t, id - 1);
}

static uint32_t checksum_of(int fd)
{
	uint8_t bytes[1 << 16];
	uLong crc = 0;
	off_t at = 0;

	for (ssize_t size; (size = pread(fd, bytes, sizeof(bytes), at)) > 0; at += size)
		crc = crc32(crc, bytes, (uInt)size);
	return (uint32_t)crc;
}

/* A debug file has its binary's build id. With no build id, .gnu_debuglink has its checksum. */
static int open_if_built_as(const char *path, const char *build_id, uint32_t crc)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return -1;

	Elf *elf = begin_elf(fd);
	g_autofree char *found = elf ? read_build_id(elf) : NULL;

	elf_end(elf);
	if (g_strcmp0(found, build_id) == 0 && (*build_id || checksum_of(fd) == crc))
		return fd;
	close(fd);
	return -1;
}

/* As dwfl_standard_find_debuginfo(), which may wait on a debuginfod server: a collector cannot. */
static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word crc, char **found)
{
	const struct xr_binary *binary = *user;
	int fd = dwfl_build_id_find_debuginfo(module, user, name, base, path, link, crc, found);

	if (fd >= 0 || !path || !link)
		return fd;

	g_autofree char *folder = g_path_get_dirname(path);
	const char *places[][2] = { { folder, "" },
				    { folder, ".debug" },
				    { "/usr/lib/debug", folder } };

	for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(places); i++) {
		g_autofree char *file = g_build_filename(places[i][0], places[i][1], link, NULL);

		if (strcmp(file, path) != 0)
			fd = open_if_built_as(file, binary->build_id, crc);
	}
	return fd;
}

static Dwfl_Module *module_of(struct xr_binary *binary)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_debug_file,
		.section_address = dwfl_offline_section_address,
	};
	void **user;

	if (binary->dwfl)
		return binary->module;
	binary->dwfl = dwfl_begin(&callbacks);

	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", binary->fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	int fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return NULL;
	binary->module = dwfl_report_elf(binary->dwfl, "", path ? path : link, fd, 0, true);
	dwfl_report_end(binary->dwfl, NULL, NULL);
	if (!binary->module) {
		close(fd);
		return NULL;
	}
	dwfl_module_info(binary->module, &user, NULL, NULL, NULL, NULL, NULL, NULL);
	*user = binary;
	return binary->module;
}

static const struct xr_symbol_table *table_of(struct xr_binary *binary)
{
	if (!binary->table.symbols)
		xr_symbol_table_read(&binary->table, module_of(binary), binary->elf);
	return &binary->table;
}

const GArray *xr_binary_symbols(struct xr_binary *binary)
{
	return table_of(binary)->symbols;
}

const GPtrArray *xr_binary_imports(struct xr_binary *binary)
{
	return table_of(binary)->imports;
}

/* The last element that starts at or below `address`. Each begins with its start, and rises. */
static void *find_below(GArray *array, uint64_t address)
{
	size_t step = g_array_get_element_size(array);
	size_t low = 0, high = array->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (*(const uint64_t *)(array->data + middle * step) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? array->data + (low - 1) * step : NULL;
}

const struct xr_symbol *xr_binary_symbols_at(struct xr_binary *binary, uint64_t address,
					     size_t *count)
{
	GArray *symbols = table_of(binary)->symbols;
	const struct xr_symbol *last = find_below(symbols, address);
	const struct xr_symbol *before =
		last && last->address ? find_below(symbols, last->address - 1) : NULL;
	const struct xr_symbol *first = before ? before + 1 : (struct xr_symbol *)symbols->data;
	bool is_inside = last && address - first->address < MAX(first->size_bytes, 1);

	*count = is_inside ? (size_t)(last - first) + 1 : 0;
	return is_inside ? first : NULL;
}

const char *xr_binary_symbol(struct xr_binary *binary, uint64_t address)
{
	size_t count;
	const struct xr_symbol *symbol = xr_binary_symbols_at(binary, address, &count);

	return symbol ? symbol->name : NULL;
}

const struct xr_symbol *xr_binary_variable(struct xr_binary *binary, uint64_t address)
{
	const struct xr_symbol *symbol = find_below(table_of(binary)->variables, address);

	return symbol && address - symbol->address < symbol->size_bytes ? symbol : NULL;
}

char *xr_binary_member(struct xr_binary *binary, uint64_t address, uint64_t offset)
{
	Dwfl_Module *module = module_of(binary);
	Dwarf *dwarf = module ? dwfl_module_getdwarf(module, &binary->dwarf_bias) : NULL;

	return dwarf ? xr_member_path(dwarf, address - binary->dwarf_bias, offset) : NULL;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void read_ranges(struct xr_binary *binary)
{
	Dwfl_Module *module = module_of(binary);
	Dwarf *dwarf = module ? dwfl_module_getdwarf(module, &binary->dwarf_bias) : NULL;
	struct unit_range range;
	Dwarf_Addr base;

	binary->ranges = g_array_new(FALSE, FALSE, sizeof(range));
	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;)
		for (ptrdiff_t at = 0;
		     (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
			g_array_append_val(binary->ranges, range);
	g_array_sort(binary->ranges, compare_ranges);
}

Dwarf_Die *xr_binary_unit(struct xr_binary *binary, uint64_t *address)
{
	if (!binary->ranges)
		read_ranges(binary);
	*address -= binary->dwarf_bias;

	struct unit_range *range = find_below(binary->ranges, *address);

	return range && *address < range->end ? &range->unit : NULL;
}

bool xr_binary_source(struct xr_binary *binary, uint64_t address, struct xr_source *source)
{
	Dwarf_Die *unit = xr_binary_unit(binary, &address);
	Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address) : NULL;

	source->file = dwarf_linesrc(line, NULL, NULL);
	return source->file && dwarf_lineno(line, &source->line) == 0 &&
	       dwarf_linecol(line, &source->column) == 0;
}

struct inlined_walk {
	bool (*visit)(const char *symbol, void *data);
	void *data;
};

static int visit_if_inlined(Dwarf_Die *function, void *pointer)
{
	const struct inlined_walk *walk = pointer;
	Dwarf_Attribute attribute;
	const char *symbol = NULL;

	if (dwarf_func_inline(function) > 0)
		symbol = dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute)
				 ? dwarf_formstring(&attribute)
				 : dwarf_diename(function);
	return walk->visit(symbol, walk->data) ? DWARF_CB_OK : DWARF_CB_ABORT;
}

bool xr_binary_visit_inlined(struct xr_binary *binary,
			     bool (*visit)(const char *symbol, void *data), void *data)
{
	Dwfl_Module *module = module_of(binary);
	Dwarf *dwarf = module ? dwfl_module_getdwarf(module, &binary->dwarf_bias) : NULL;
	struct inlined_walk walk = { visit, data };
	Dwarf_Die root;

	for (Dwarf_CU *unit = NULL;
	     dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
		if (dwarf_getfuncs(&root, visit_if_inlined, &walk, 0) > 0)
			return false;
	return dwarf != NULL;
}
