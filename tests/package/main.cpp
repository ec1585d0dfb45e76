// Runs an embedded kernel on the values 1, 2, 3 and prints the results.
#include <affine.kernels.hpp>
#include <custody/custody.hpp>

#ifdef SIMULATE
#include <custody/mock/simulator.hpp>
#endif

#include <cstdio>

namespace {

custody::result<void> run_affine_kernel() {
#ifdef SIMULATE
    const auto cuda = custody::mock::simulator{}.driver();
#else
    CUSTODY_TRY_ASSIGN(const auto cuda, custody::driver::load());
#endif
    CUSTODY_TRY_ASSIGN(auto context, custody::context::primary(cuda, 0));
    CUSTODY_TRY_ASSIGN(auto stream, context.make_stream());
    CUSTODY_TRY_ASSIGN(auto image, custody::kernels::affine());
    CUSTODY_TRY_ASSIGN(auto loaded_module, context.load(image));
    CUSTODY_TRY_ASSIGN(auto affine, loaded_module.kernel<void(int*)>("affine"));
    CUSTODY_TRY_ASSIGN(auto values, stream.upload(std::array{1, 2, 3}));
    CUSTODY_TRY(stream.launch(affine, {1, values.size()}, values));
    CUSTODY_TRY_ASSIGN(const auto results, stream.download(values));
    std::printf("%d %d %d\n", results[0], results[1], results[2]);
    return custody::success();
}

}  // namespace

int main() {
    const auto run_result = run_affine_kernel();
    if (!run_result) std::fprintf(stderr, "%s\n", run_result.error().message().c_str());
    return run_result ? 0 : 1;
}
