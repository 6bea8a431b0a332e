#include "symbols/llvm_demangle.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/ItaniumDemangle.h>
#include <memory_resource>
#include <unordered_map>

using namespace llvm::itanium_demangle;

namespace
{
enum {
	HARMLESS_SYMBOL_BYTES = 100, /* it takes ten bytes to double a name */
	MAX_SYMBOL_BYTES = 32 << 10,
	MAX_NAME_BYTES = 1 << 20,
	MAX_NESTING = 256,
};

/* Allocates the nodes of the parser's tree, and estimates how many bytes each would print. */
struct measuring_allocator {
	std::pmr::monotonic_buffer_resource arena;
	std::pmr::unordered_map<const Node *, size_t> printed_bytes{ &arena };
	bool too_large = false;

	template <class Part> size_t measure(const Part &part)
	{
		size_t bytes = 0;

		if constexpr (std::is_convertible_v<Part, const Node *>)
			bytes = printed_bytes[part];
		else if constexpr (std::is_same_v<Part, std::string_view>)
			bytes = part.size();
		else if constexpr (std::is_same_v<Part, NodeArray>)
			for (const Node *element : part)
				bytes += printed_bytes[element];
		return bytes;
	}

	template <class Type, class... Parts> Type *makeNode(Parts &&...parts)
	{
		size_t bytes = (2 + ... + measure(parts));
		Type *node = new (arena.allocate(sizeof(Type))) Type(std::forward<Parts>(parts)...);

		too_large |= bytes > MAX_NAME_BYTES;
		printed_bytes[node] = bytes;
		return node;
	}

	void *allocateNodeArray(size_t count)
	{
		return arena.allocate((count + 1) * sizeof(void *));
	}
};

/* LLVM's parser recurses without a limit. It calls these three in place of its own. */
struct measuring_parser : AbstractManglingParser<measuring_parser, measuring_allocator> {
	using AbstractManglingParser::AbstractManglingParser;
	unsigned nesting = 0;

	Node *descend(Node *(AbstractManglingParser::*parse_part)())
	{
		ScopedOverride<unsigned> deeper(nesting, nesting + 1);

		ASTAllocator.too_large |= nesting > MAX_NESTING;
		return ASTAllocator.too_large ? nullptr : (this->*parse_part)();
	}
	Node *parseType()
	{
		return descend(&AbstractManglingParser::parseType);
	}
	Node *parseExpr()
	{
		return descend(&AbstractManglingParser::parseExpr);
	}
	Node *parseTemplateArg()
	{
		return descend(&AbstractManglingParser::parseTemplateArg);
	}
};
} // namespace

bool xr_llvm_symbol_is_too_large(const char *symbol)
{
	size_t length = strlen(symbol);

	if (length <= HARMLESS_SYMBOL_BYTES || length > MAX_SYMBOL_BYTES)
		return length > MAX_SYMBOL_BYTES;

	measuring_parser parser(symbol, symbol + length);

	parser.parse();
	return parser.ASTAllocator.too_large;
}

char *xr_llvm_demangle(const char *symbol, bool with_parameters)
{
	return llvm::itaniumDemangle(symbol, with_parameters);
}
