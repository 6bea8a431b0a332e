#include "symbols/symbol_table.h"

#include "common/cpu.h"
#include "symbols/plt.h"

#include <stdio.h>
#include <string.h>

static int compare_symbols(const void *left, const void *right)
{
	const struct xr_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return a->rank != b->rank ? a->rank - b->rank : strcmp(b->name, a->name);
}

/* An STT_FILE symbol comes before the static symbols of its file. These names are of no source
 * file: link-time optimisation makes the first two, and gold lists symbols that it has hidden after
 * the third. */
static const char *source_file(struct xr_symbol_table *table, const char *name)
{
	static const char *const others[] = { "ld-temp.o", "<artificial>", "crtstuff.c", NULL };

	return g_strv_contains(others, name) ? "" : g_string_chunk_insert_const(table->text, name);
}

/* From the address of each pointer that the loader fills in by calling an ifunc's resolver, to the
 * ifunc's name. `ifuncs` has the same names by the addresses of their resolvers. */
static GHashTable *find_ifunc_slots(Elf *elf, GHashTable *ifuncs)
{
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	GElf_Shdr section;
	GElf_Rela rela;

	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		if (!gelf_getshdr(scn, &section) || section.sh_type != SHT_RELA)
			continue;
		for (int i = 0; gelf_getrela(elf_getdata(scn, NULL), i, &rela); i++)
			if (GELF_R_TYPE(rela.r_info) == XR_R_IRELATIVE)
				g_hash_table_insert(
					slots, (void *)rela.r_offset,
					g_hash_table_lookup(ifuncs, (void *)rela.r_addend));
	}
	return slots;
}

/* The address of an ifunc, as -finstrument-functions reports it, is that of its entry in the
 * procedure linkage table. No symbol covers that entry, so this adds one. */
static void add_ifunc_entries(struct xr_symbol_table *table, Elf *elf, GHashTable *ifuncs)
{
	g_autoptr(GHashTable) slots = find_ifunc_slots(elf, ifuncs);
	GElf_Shdr section;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	for (Elf_Scn *scn = NULL; (scn = elf_nextscn(elf, scn));) {
		const char *name = gelf_getshdr(scn, &section)
					   ? elf_strptr(elf, names, section.sh_name)
					   : NULL;
		bool is_plt = name && strstr(name, "plt") && section.sh_flags & SHF_EXECINSTR;
		Elf_Data *code = is_plt ? elf_rawdata(scn, NULL) : NULL;

		for (size_t at = 0; code && code->d_buf && at < code->d_size;
		     at += XR_PLT_ALIGNMENT) {
			struct xr_symbol symbol = { section.sh_addr + at, XR_PLT_ALIGNMENT,
						    .file = "" };
			uint64_t slot = xr_plt_slot((uint8_t *)code->d_buf + at, code->d_size - at,
						    symbol.address);

			symbol.name = g_hash_table_lookup(slots, (void *)slot);
			if (symbol.name)
				g_array_append_val(table->symbols, symbol);
		}
	}
}

static void add_symbol(struct xr_symbol_table *table, const GElf_Sym *raw, uint64_t address,
		       const char *name, const char *file)
{
	int binding = GELF_ST_BIND(raw->st_info);
	/* The linker makes hidden symbols local, and lists them after any file. */
	bool is_static = binding == STB_LOCAL && GELF_ST_VISIBILITY(raw->st_other) == STV_DEFAULT;
	struct xr_symbol symbol = { address, raw->st_size, g_string_chunk_insert(table->text, name),
				    is_static ? file : "",
				    (binding != STB_GLOBAL) + (binding == STB_LOCAL) };

	g_array_append_val(
		GELF_ST_TYPE(raw->st_info) == STT_FUNC ? table->symbols : table->variables, symbol);
}

void xr_symbol_table_read(struct xr_symbol_table *table, Dwfl_Module *module, Elf *elf)
{
	g_autoptr(GHashTable) ifuncs = g_hash_table_new(NULL, NULL);
	int count = module ? dwfl_module_getsymtab(module) : 0;
	const char *file = "";

	*table = (struct xr_symbol_table){ g_array_new(FALSE, FALSE, sizeof(struct xr_symbol)),
					   g_ptr_array_new(), g_string_chunk_new(BUFSIZ),
					   g_array_new(FALSE, FALSE, sizeof(struct xr_symbol)) };
	for (int i = 1; i < count; i++) {
		GElf_Sym raw;
		GElf_Addr address;
		GElf_Word section;
		const char *name =
			dwfl_module_getsym_info(module, i, &raw, &address, &section, NULL, NULL);
		int type = name ? GELF_ST_TYPE(raw.st_info) : STT_NOTYPE;

		if (type == STT_FILE)
			file = source_file(table, name);
		else if (type == STT_GNU_IFUNC && section != SHN_UNDEF)
			g_hash_table_insert(ifuncs, (void *)address,
					    g_string_chunk_insert(table->text, name));
		else if ((type == STT_FUNC || (type == STT_OBJECT && raw.st_size)) && *name &&
			 section != SHN_UNDEF)
			add_symbol(table, &raw, address, name, file);
		else if (type == STT_FUNC && *name)
			g_ptr_array_add(table->imports,
					g_string_chunk_insert_len(table->text, name,
								  (gssize)strcspn(name, "@")));
	}
	if (g_hash_table_size(ifuncs))
		add_ifunc_entries(table, elf, ifuncs);
	g_array_sort(table->symbols, compare_symbols);
	g_array_sort(table->variables, compare_symbols);
}

void xr_symbol_table_fini(struct xr_symbol_table *table)
{
	g_clear_pointer(&table->symbols, g_array_unref);
	g_clear_pointer(&table->variables, g_array_unref);
	g_clear_pointer(&table->imports, g_ptr_array_unref);
	g_clear_pointer(&table->text, g_string_chunk_free);
}
