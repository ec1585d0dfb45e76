// Catch2 3 provides its own main function, so this file is built only with Catch2 2.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
