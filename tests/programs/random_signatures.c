/* random_signatures SEED COUNT: prints a C program with that many functions of random signatures.
 * That program calls each once, and prints a line "FUNCTION NAME VALUE" for every value that it
 * passes or gets back, with VALUE as in JSON.
 *
 * The functions tempt the optimiser: some are static, some get constants, ignore a parameter or
 * assign to it at once, and some return a constant, or a result that nobody reads. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

enum {
	STRUCTS = 24,
	MOST_MEMBERS = 4,
	MOST_PARAMETERS = 12,
	NAME_BYTES = 64,
};

enum kind {
	SIGNED,
	UNSIGNED,
	BOOLEAN,
	FLOAT,
	ENUM,
	POINTER,
	STRING,
	OPAQUE,
	STRUCT
};

struct type {
	enum kind kind;
	const char *name;
	int bits;
	bool is_bit_field;
	unsigned count;
	const struct type *members[MOST_MEMBERS];
};

static const struct type scalars[] = {
	{ .kind = SIGNED, "signed char", 8 },
	{ .kind = SIGNED, "short", 16 },
	{ .kind = SIGNED, "int", 32 },
	{ .kind = SIGNED, "long", 64 },
	{ .kind = UNSIGNED, "unsigned char", 8 },
	{ .kind = UNSIGNED, "unsigned short", 16 },
	{ .kind = UNSIGNED, "unsigned", 32 },
	{ .kind = UNSIGNED, "unsigned long", 64 },
	{ .kind = BOOLEAN, "_Bool" },
	{ .kind = FLOAT, "float" },
	{ .kind = FLOAT, "double" },
	{ .kind = FLOAT, "double" },
	{ .kind = ENUM, "enum level" },
	{ .kind = POINTER, "void *" },
	{ .kind = STRING, "const char *" },
};
static const struct type long_double = { .kind = OPAQUE, "long double" };
static const struct type bit_fields[] = {
	{ .kind = SIGNED, "int", 5, true },
	{ .kind = UNSIGNED, "unsigned", 13, true },
};

static struct type structs[STRUCTS];
static char struct_names[STRUCTS][NAME_BYTES];
static uint64_t state;

/* splitmix64 */
static uint64_t random_bits(void)
{
	uint64_t bits = state += 0x9e3779b97f4a7c15;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static unsigned below(size_t limit)
{
	return (unsigned)(random_bits() % limit);
}

static const struct type *random_type(void)
{
	return below(40) == 0 ? &long_double
	       : below(4)     ? &scalars[below(COUNT(scalars))]
			      : &structs[below(STRUCTS)];
}

/* The first four have two members, and may be members of the others. */
static void define_struct(unsigned index)
{
	struct type *type = &structs[index];

	snprintf(struct_names[index], NAME_BYTES, "struct s%u", index);
	*type = (struct type){ .kind = STRUCT,
			       struct_names[index],
			       .count = index < 4 ? 2 : 1 + below(MOST_MEMBERS) };
	printf("%s {", type->name);
	for (unsigned i = 0; i < type->count; i++) {
		const struct type *member = below(8) == 0 ? &bit_fields[below(COUNT(bit_fields))]
					    : index >= 4 && below(8) == 0
						    ? &structs[below(4)]
						    : &scalars[below(COUNT(scalars))];

		type->members[i] = member;
		printf(" %s m%u", member->name, i);
		if (member->is_bit_field)
			printf(" : %d", member->bits);
		printf(";");
	}
	printf(" }%s;\n", below(10) ? "" : " __attribute__((packed))");
}

static void put_literal(const struct type *type)
{
	static const char *const levels[] = { "LOW", "MIDDLE", "HIGH" };
	uint64_t bits = random_bits();

	if (type->kind == SIGNED)
		printf("%" PRId64, (int64_t)bits >> (64 - type->bits));
	else if (type->kind == UNSIGNED)
		printf("%" PRIu64 "U", bits >> (64 - type->bits));
	else if (type->kind == BOOLEAN)
		printf("%d", (int)(bits & 1));
	else if (type->kind == FLOAT || type->kind == OPAQUE)
		printf("%.3f", ((int)(bits % 4000) * 2 - 3999) / 8.0);
	else if (type->kind == ENUM)
		printf("%s", levels[bits % COUNT(levels)]);
	else if (type->kind == POINTER)
		printf("(void *)%#" PRIx64, bits >> 17 | 1);
	else if (type->kind == STRING)
		printf("\"text%" PRIu64 "\"", bits >> bits % 64);
	for (unsigned i = 0; i < type->count; i++) {
		printf("%s", i ? ", " : "{ ");
		put_literal(type->members[i]);
	}
	if (type->count)
		printf(" }");
}

/* Prints statements that report each scalar in the variable, or else use it. `path` follows the
 * variable's name. */
static void put_uses(const struct type *type, const char *function, const char *name,
		     const char *path, bool skips_some)
{
	static const char *const formats[] = {
		[SIGNED] = "%ld",	 [UNSIGNED] = "%lu",	[BOOLEAN] = "%s",
		[FLOAT] = "%.3f",	 [ENUM] = "\\\"%s\\\"", [POINTER] = "\\\"%p\\\"",
		[STRING] = "\\\"%s\\\"",
	};
	static const char *const conversions[] = {
		[SIGNED] = "(long)", [UNSIGNED] = "(unsigned long)", [BOOLEAN] = "truth",
		[FLOAT] = "",	     [ENUM] = "level_name",	     [POINTER] = "",
		[STRING] = "",
	};
	char member[NAME_BYTES];

	for (unsigned i = 0; i < type->count; i++) {
		snprintf(member, sizeof(member), "%.40s.m%u", path, i);
		if (!skips_some || below(2))
			put_uses(type->members[i], function, name, member, skips_some);
	}
	if (type->kind != STRUCT && !function)
		printf("\tsink = (long)%s%s;\n", name, path);
	else if (type->kind < OPAQUE)
		printf("\tprintf(\"%s %s%s %s\\n\", %s(%s%s));\n", function, name, path,
		       formats[type->kind], conversions[type->kind], name, path);
}

static void put_body(const struct type *const *parameters, unsigned count)
{
	char name[NAME_BYTES];

	for (unsigned i = 0; i < count; i++) {
		unsigned habit = below(20), other = below(count);

		snprintf(name, sizeof(name), "a%u", i);
		if (habit == 1 && parameters[i]->kind == SIGNED)
			printf("\t%s ^= 1;\n", name);
		else if (habit == 2 && parameters[i]->kind != STRUCT)
			printf("\t%s = 0;\n", name);
		else if (habit == 3 && parameters[other] == parameters[i] && other != i)
			printf("\t%s = a%u;\n", name, other);
		else if (habit == 4)
			printf("\tescape(&%s);\n", name);
		if (habit != 0)
			put_uses(parameters[i], NULL, name, "", habit == 5);
	}
	printf("\tsink = __LINE__;\n");
}

static void put_variable(const struct type *type, const char *name, bool is_constant)
{
	printf("\t%s %s %s = ", type->name, is_constant ? "const" : "volatile", name);
	put_literal(type);
	printf(";\n");
}

static void put_function(unsigned index)
{
	const struct type *parameters[MOST_PARAMETERS], *result = below(5) ? random_type() : NULL;
	unsigned count = below(4) ? below(6) : below(MOST_PARAMETERS + 1);
	bool returns_constant = below(6) == 0, reads_result = result && below(6);
	char function[NAME_BYTES], name[NAME_BYTES];

	snprintf(function, sizeof(function), "f%u", index);
	printf("%s__attribute__((noinline)) %s %s(%s", below(3) ? "" : "static ",
	       result ? result->name : "void", function, count ? "" : "void");
	for (unsigned i = 0; i < count; i++) {
		parameters[i] = random_type();
		printf("%s%s a%u", i ? ", " : "", parameters[i]->name, i);
	}
	printf(")\n{\n");
	put_body(parameters, count);

	uint64_t result_state = state;

	if (result) {
		put_variable(result, "result", returns_constant);
		printf("\treturn result;\n");
	}
	printf("}\n\n__attribute__((noinline)) void call%u(void)\n{\n", index);
	/* The same literal again, for a result that the caller does not read. */
	state = result_state;
	if (result)
		put_variable(result, reads_result ? "expected" : "result", false);
	for (unsigned i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "a%u", i);
		put_variable(parameters[i], name, below(8) == 0);
		put_uses(parameters[i], function, name, "", false);
	}
	printf("\t%s%s%s(", reads_result ? result->name : "", reads_result ? " result = " : "",
	       function);
	for (unsigned i = 0; i < count; i++)
		printf("%sa%u", i ? ", " : "", i);
	printf(");\n");
	if (result)
		put_uses(result, function, "result", "", false);
	printf("}\n\n");
}

int main(int argc, char **argv)
{
	unsigned count = argc == 3 ? (unsigned)strtoul(argv[2], NULL, 10) : 0;

	if (!count) {
		fputs("usage: random_signatures SEED COUNT\n", stderr);
		return 2;
	}
	state = strtoull(argv[1], NULL, 10);
	puts("int printf(const char *, ...);\n"
	     "enum level { LOW = -3, MIDDLE, HIGH = 70000 };\n"
	     "#define level_name(x) ((x) == LOW ? \"LOW\" : (x) == HIGH ? \"HIGH\" : \"MIDDLE\")\n"
	     "#define truth(x) ((x) ? \"true\" : \"false\")\n"
	     "#define escape(p) __asm__ volatile(\"\" : : \"r\"(p) : \"memory\")\n"
	     "volatile long sink;");
	for (unsigned i = 0; i < STRUCTS; i++)
		define_struct(i);
	for (unsigned i = 0; i < count; i++)
		put_function(i);
	puts("int main(void)\n{");
	for (unsigned i = 0; i < count; i++)
		printf("\tcall%u();\n", i);
	puts("\treturn 0;\n}");
	return 0;
}
