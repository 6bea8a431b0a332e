/* The library that the elf target starts from: a C++ function and a C one, with sleds. */
namespace n
{
int f(int x)
{
	return x + 1;
}
} // namespace n

extern "C" int g(int x)
{
	return x * 2;
}
