#include "ptx/execution/kernel.hpp"

#include "ptx/decoder/instruction_decoder.hpp"
#include "ptx/execution/grid_executor.hpp"

#include <cfenv>

namespace custody::mock::ptx {
namespace {

/// Installs the default floating-point environment for its lifetime. The host program may have changed the
/// rounding mode or enabled flush-to-zero.
class scoped_default_fenv {
public:
    scoped_default_fenv() noexcept {
        std::fegetenv(&saved_environment_);
        std::fesetenv(FE_DFL_ENV);
    }
    scoped_default_fenv(const scoped_default_fenv&) = delete;
    scoped_default_fenv& operator=(const scoped_default_fenv&) = delete;
    ~scoped_default_fenv() { std::fesetenv(&saved_environment_); }

private:
    std::fenv_t saved_environment_{};
};

}  // namespace

struct kernel::state {
    bytecode code;
    launch_workspace workspace;
};

kernel::kernel(const program& linked_program, program::definition<function> entry,
               const variable_address_resolver& resolve_address)
    : state_(new state{decode_kernel(linked_program, entry, resolve_address), {}}) {}

kernel::~kernel() = default;

void kernel::run(const launch_request& request) {
    const scoped_default_fenv environment;
    grid_executor{state_->code, state_->workspace, request}.run();
}

}  // namespace custody::mock::ptx
