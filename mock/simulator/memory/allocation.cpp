#include "simulator/memory/allocation.hpp"

#include "common/string_format.hpp"

namespace custody::mock {

std::ostream& operator<<(std::ostream& out, const allocation& block) {
    out << static_cast<const object_name&>(block);
    return block.symbol.empty() ? out : out << " (" << demangle_symbol(block.symbol) << ')';
}

}  // namespace custody::mock
