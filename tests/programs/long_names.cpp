// Calls functions whose demangled names are longer than a terminal's line.
#include "program.h"

#include <map>
#include <string>
#include <vector>

namespace warehouse::inventory
{
template <typename Key, typename Value> struct Index {
	std::map<Key, Value> entries;

	TRACED void insert(const Key &key, const Value &value)
	{
		entries[key] = value;
		KEEP();
	}
};
} // namespace warehouse::inventory

using Names = std::vector<std::string>;

extern "C" TRACED void restock(warehouse::inventory::Index<std::string, Names> &index, int item)
{
	index.insert(std::to_string(item), Names(item == 70 ? 100000 : 2, "part"));
	KEEP();
}

int main()
{
	warehouse::inventory::Index<std::string, Names> index;

	for (int item = 0; item < 100; item++)
		restock(index, item);
	return index.entries.size() != 100;
}
