#include <pto/common/type.hpp>
