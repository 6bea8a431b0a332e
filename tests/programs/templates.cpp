// Functions whose names have hundreds of letters. One call of insert() is slow, at the bottom of a
// deep recursion.
#include "program.h"

#include <map>
#include <string>
#include <vector>

template <typename Key, typename Value> struct Index {
	TRACED void descend(int levels)
	{
		if (levels > 1)
			descend(levels - 1);
		else
			usleep(20000);
		KEEP();
	}

	TRACED void insert(const Key &, const Value &, bool is_slow)
	{
		if (is_slow)
			descend(1500);
		KEEP();
	}
};

UNTRACED int main()
{
	using Rows = std::map<std::string, std::vector<std::string>>;
	Index<std::string, Rows> index;

	for (int i = 0; i < 20; i++)
		index.insert({}, {}, i == 10);
	return 0;
}
