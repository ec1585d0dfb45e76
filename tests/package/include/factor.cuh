#pragma once

// scripts/check-package changes this value in its copy, and checks that the next build recompiles the kernel.
constexpr int factor = 2;
