// Functions with C++ parameters, for `args`.
#include <cstdio>
#include <string>
#include <string_view>

#define KEPT __attribute__((noinline))

static volatile size_t sink;

struct Owner {
	int held;
	~Owner()
	{
		sink = held;
	}
};

struct Base {
	long inherited = 11;
};

namespace db
{
enum class Mode : unsigned char {
	Read,
	Write = 255
};

class Table : public Base
{
	std::string name = "users";

      public:
	KEPT explicit Table(int rows)
	{
		sink = rows;
	}

	size_t put(const std::string &key, std::string_view value, int &count, Mode mode);
};

KEPT size_t Table::put(const std::string &key, std::string_view value, int &count, Mode mode)
{
	return key.size() + value.size() + value[0] + count++ + (size_t)mode + name.size();
}
} // namespace db

// NOLINTNEXTLINE(performance-unnecessary-value-param): classes by value are the point
KEPT std::string twice(std::string word, Owner owner, int after)
{
	sink = owner.held + after;
	return word + word;
}

template <typename... Numbers> KEPT long sum(Numbers... numbers)
{
	return (numbers + ...);
}

int main(int argc, char **)
{
	db::Table table(argc + 2);
	int count = 4;

	sink = table.put(std::string("a\0b", 3), std::string_view("abcdef", argc + 2), count,
			 db::Mode::Write);
	sink = twice("longer than the inline buffer", Owner{ 6 }, argc + 8).size();
	sink = sum(argc, 2L * argc);
	puts("done");
}
