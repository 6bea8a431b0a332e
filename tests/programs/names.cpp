// C++ names, for demangling and for globs.
#include "program.h"

namespace shop
{
struct Cart {
	TRACED void add(int)
	{
		KEEP();
	}
	TRACED void add(const char *)
	{
		KEEP();
	}
};

template <typename T> TRACED T twice(T value)
{
	KEEP();
	return value + value;
}
} // namespace shop

UNTRACED int main(int argc, char **argv)
{
	shop::Cart cart;

	cart.add(argc);
	cart.add(argv[0]);
	return shop::twice(argc) != 2 * argc;
}
