#include "support/scenarios.hpp"

#include <algorithm>
#include <bit>

namespace custody::testing {
struct scenario_operands {
    span<int> values;
    int addend;
};
}  // namespace custody::testing
template <>
inline constexpr bool custody::holds_views<custody::testing::scenario_operands> = true;

namespace custody::testing {
namespace {

const image& get_scenario_kernels() {
    static const image compiled_image = compile(R"(
#include <custody/device/prelude.hpp>
struct operands { custody::span<int> values; int addend; };
__device__ int offset;
extern "C" __global__ void increment(int* values) { values[threadIdx.x] += 1 + offset; }
extern "C" __global__ void add_to(const operands* input) { input->values.data()[0] += input->addend; }
extern "C" __global__ void blit(cudaTextureObject_t source, cudaSurfaceObject_t destination) {
    surf1Dwrite(tex1Dfetch<int>(source, 1), destination, 0);
})")
                                            .value();
    return compiled_image;
}

result<void> check_value(bool is_correct) {
    if (is_correct) return success();
    return error{wrong_value_error};
}

/// The objects that most scenarios start with: a context, two streams and a buffer that contains {1, 2}.
struct scenario_fixture {
    static result<scenario_fixture> create(const driver& cuda) {
        CUSTODY_TRY_ASSIGN(auto primary_context, context::primary(cuda));
        CUSTODY_TRY_ASSIGN(auto first_stream, primary_context.make_stream());
        CUSTODY_TRY_ASSIGN(auto second_stream, primary_context.make_stream());
        CUSTODY_TRY_ASSIGN(auto data, first_stream.upload(std::array{1, 2}));
        return scenario_fixture{std::move(primary_context), std::move(first_stream), std::move(second_stream),
                                std::move(data)};
    }
    template <class Signature>
    result<kernel<Signature>> load_kernel(const char* name) const {
        return and_then(primary_context.load(get_scenario_kernels()),
                        [&](auto loaded_module) { return loaded_module.template kernel<Signature>(name); });
    }
    result<void> check_contents(const auto& memory, std::initializer_list<int> expected) const {
        return and_then(second_stream.download(memory), [&](const auto& actual) {
            return check_value(std::ranges::equal(actual, expected));
        });
    }

    context primary_context;
    stream first_stream;
    stream second_stream;
    buffer<int> data;
};

template <result<void> (*Scenario)(scenario_fixture&)>
result<void> run_with_fixture(const driver& cuda) {
    CUSTODY_TRY_ASSIGN(auto fixture, scenario_fixture::create(cuda));
    return Scenario(fixture);
}

result<void> run_queries(const driver& cuda) {
    CUSTODY_TRY(cuda.version());
    CUSTODY_TRY(module_loading_mode(cuda));
    CUSTODY_TRY_ASSIGN(const auto gpu, device::at(cuda, 0));
    CUSTODY_TRY(gpu.name());
    CUSTODY_TRY(gpu.uuid());
    CUSTODY_TRY(gpu.compute_capability());
    CUSTODY_TRY(gpu.set_primary_flags({}));
    CUSTODY_TRY_ASSIGN(auto created_context, context::create(cuda));
    CUSTODY_TRY(created_context.flags());
    CUSTODY_TRY(created_context.api_version());
    CUSTODY_TRY(created_context.memory());
    CUSTODY_TRY(created_context.get_stream_priority_range());
    CUSTODY_TRY(created_context.set_limit(context_limit::stack_bytes, 2048));
    CUSTODY_TRY(created_context.set_cache_config(cache_preference::l1));
    CUSTODY_TRY(created_context.cache_config());
    CUSTODY_TRY_ASSIGN(const std::size_t stack_bytes, created_context.limit(context_limit::stack_bytes));
    CUSTODY_TRY(check_value(stack_bytes == 2048));
    return created_context.close();
}

result<void> run_events(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto start_event, fixture.primary_context.make_event());
    CUSTODY_TRY_ASSIGN(const auto end_event, fixture.primary_context.make_event());
    CUSTODY_TRY(fixture.first_stream.record(start_event));
    CUSTODY_TRY(fixture.first_stream.fill(fixture.data, 3));
    CUSTODY_TRY(fixture.second_stream.wait(start_event));
    CUSTODY_TRY(fixture.second_stream.wait(fixture.first_stream));
    CUSTODY_TRY(fixture.second_stream.record(end_event));
    CUSTODY_TRY_ASSIGN(std::ignore, end_event.query());
    CUSTODY_TRY(end_event.since(start_event));
    CUSTODY_TRY(end_event.synchronize());
    CUSTODY_TRY(fixture.first_stream.priority());
    CUSTODY_TRY_ASSIGN(std::ignore, fixture.first_stream.query());
    CUSTODY_TRY_ASSIGN(std::ignore, fixture.primary_context.synchronize(std::chrono::seconds{1}));
    CUSTODY_TRY(fixture.primary_context.synchronize());
    return fixture.check_contents(fixture.data, {3, 3});
}

result<void> run_kernels(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto loaded_module, fixture.primary_context.load(get_scenario_kernels()));
    CUSTODY_TRY_ASSIGN(const auto increment, loaded_module.kernel<void(int*)>("increment"));
    CUSTODY_TRY(loaded_module.kernels());
    CUSTODY_TRY(loaded_module.kernel_count());
    CUSTODY_TRY(increment.attributes());
    CUSTODY_TRY(increment.prefer(cache_preference::equal));
    CUSTODY_TRY(increment.allow_shared_memory(1024));
    CUSTODY_TRY(increment.get_max_occupancy_block_size());
    CUSTODY_TRY(fixture.first_stream.launch(increment, {1, 2}, fixture.data));
    CUSTODY_TRY_ASSIGN(const auto offset, loaded_module.variable<int>("offset"));
    CUSTODY_TRY(fixture.second_stream.fill(offset, 10));
    CUSTODY_TRY(fixture.first_stream.launch(increment, launch_config{.grid = 1, .block = 2, .cluster = 1},
                                            fixture.data));
    CUSTODY_TRY(fixture.second_stream.launch(
        increment, launch_config{.grid = 1, .block = 1, .cooperative = true}, fixture.data));
    return fixture.check_contents(fixture.data, {24, 14});
}

result<void> run_linker(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto jit_linker, fixture.primary_context.make_linker({.verbose = true}));
    CUSTODY_TRY(jit_linker.add(get_scenario_kernels()));
    CUSTODY_TRY_ASSIGN(const auto linked_image, jit_linker.finish());
    CUSTODY_TRY(jit_linker.report());
    CUSTODY_TRY_ASSIGN(const auto loaded_module, fixture.primary_context.load(linked_image));
    CUSTODY_TRY(loaded_module.report());
    return and_then(loaded_module.kernel_count(), [](std::size_t count) { return check_value(count == 3); });
}

result<void> run_bundles(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto add_to, fixture.load_kernel<void(const scenario_operands*)>("add_to"));
    CUSTODY_TRY_ASSIGN(const auto operands, bundle<scenario_operands>::of(fixture.data, 5));
    CUSTODY_TRY_ASSIGN(const auto device_operands, fixture.second_stream.upload_value(operands));
    CUSTODY_TRY(fixture.first_stream.launch(add_to, {1, 1}, device_operands));
    return fixture.check_contents(fixture.data, {6, 2});
}

result<void> run_multidimensional(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(auto volume, fixture.first_stream.allocate<std::array<int, 2>, 3>({2, 3, 3}));
    CUSTODY_TRY_ASSIGN(const auto subvolume, volume.slice({1, 1, 1}, {1, 2, 2}));
    CUSTODY_TRY(fixture.second_stream.fill(subvolume, {1, 2}));
    CUSTODY_TRY_ASSIGN(const auto values, fixture.first_stream.download(volume));
    CUSTODY_TRY(check_value(std::ranges::count(values, std::array{1, 2}) == 4));
    CUSTODY_TRY_ASSIGN(auto matrix, fixture.first_stream.allocate<int, 2>({1, 2}));
    CUSTODY_TRY(fixture.second_stream.fill(matrix, 0x01020304));
    return fixture.check_contents(matrix, {0x01020304, 0x01020304});
}

result<void> run_host_memory(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(auto write_combined,
                       fixture.primary_context.allocate_host<int>(2, {.write_combined = true}));
    CUSTODY_TRY_ASSIGN(auto managed_data, fixture.first_stream.allocate_managed<int>(2));
    CUSTODY_TRY_ASSIGN(auto registered_data, fixture.primary_context.pin(std::array{0, 0}));
    CUSTODY_TRY(advise(managed_data, advice::read_mostly));
    CUSTODY_TRY(fixture.first_stream.copy(fixture.data, managed_data));
    CUSTODY_TRY(fixture.second_stream.prefetch(managed_data, location::host()));
    CUSTODY_TRY(fixture.second_stream.fill(write_combined, 9));
    CUSTODY_TRY(fixture.second_stream.copy(managed_data, write_combined));
    CUSTODY_TRY(fixture.first_stream.copy(write_combined, registered_data));
    CUSTODY_TRY(registered_data.read(std::chrono::seconds{9}));
    CUSTODY_TRY(fixture.check_contents(registered_data, {1, 2}));
    CUSTODY_TRY(fixture.first_stream.copy(fixture.data, registered_data));
    CUSTODY_TRY(query_pointer(fixture.primary_context.device().value().driver(), nullptr));
    CUSTODY_TRY(and_then(managed_data.read(), [](auto guard) { return check_value(guard[1] == 2); }));
    return and_then(registered_data.unpin(), [](auto container) { return check_value(container[1] == 2); });
}

result<void> run_textures(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto blit, fixture.load_kernel<void(texture_object, surface_object)>("blit"));
    CUSTODY_TRY_ASSIGN(auto array, fixture.first_stream.allocate_array<int>(2));
    CUSTODY_TRY_ASSIGN(const auto source, texture::over(fixture.data));
    CUSTODY_TRY_ASSIGN(const auto destination, surface::over(array));
    CUSTODY_TRY(fixture.first_stream.launch(blit, {1, 1}, source, destination));
    return fixture.check_contents(array, {2, 0});
}

result<void> run_callbacks_and_value_operations(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(auto word, fixture.primary_context.allocate_host<int, 0>({}));
    CUSTODY_TRY_ASSIGN(auto words, fixture.first_stream.allocate_words<int>(2));
    CUSTODY_TRY_ASSIGN(const auto target, words.at(1));
    CUSTODY_TRY(fixture.first_stream.call(uses{writes(word)}, [](int& value) { value = 4; }));
    CUSTODY_TRY(fixture.second_stream.apply(
        {value_operation::wait(word, condition::equal, 4), value_operation::write(target, 8)}));
    return fixture.check_contents(words, {0, 8});
}

result<void> run_graphs(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto increment, fixture.load_kernel<void(int*)>("increment"));
    CUSTODY_TRY_ASSIGN(auto pinned_data, fixture.primary_context.allocate_host<int>(2));
    const driver cuda = fixture.primary_context.device().value().driver();
    const auto record_commands = [&](int value) -> result<recording> {
        CUSTODY_TRY_ASSIGN(auto commands, fixture.primary_context.make_recording());
        CUSTODY_TRY(commands.fill(pinned_data, value));
        CUSTODY_TRY(commands.fill(fixture.data, 0));
        CUSTODY_TRY(commands.copy(pinned_data, fixture.data));
        CUSTODY_TRY(
            commands.launch(increment, launch_config{.grid = 1, .block = 2, .cluster = 1}, fixture.data));
        CUSTODY_TRY(commands.unsafe_scope(uses{writes(fixture.data)}, [&](CUstream raw_stream, int* values) {
            return check(cuda.unsafe_table()(call::memset_d32_async, std::bit_cast<CUdeviceptr>(values), 7, 1,
                                             raw_stream));
        }));
        return commands;
    };
    CUSTODY_TRY_ASSIGN(const auto executable_graph,
                       and_then(record_commands(1), [](auto commands) { return commands.finish(); }));
    CUSTODY_TRY(fixture.first_stream.replay(executable_graph));
    CUSTODY_TRY(
        and_then(record_commands(2), [&](auto commands) { return executable_graph.update(commands); }));
    CUSTODY_TRY(executable_graph.dot());
    CUSTODY_TRY(fixture.first_stream.replay(executable_graph));
    return fixture.check_contents(fixture.data, {7, 3});
}

result<void> run_pools_and_peers(scenario_fixture& fixture) {
    CUSTODY_TRY_ASSIGN(const auto peer_context,
                       context::create(fixture.primary_context.device().value().driver()));
    CUSTODY_TRY_ASSIGN(const auto peer_stream, peer_context.make_stream());
    CUSTODY_TRY_ASSIGN(const auto custom_pool, fixture.primary_context.make_pool({.max_bytes = 8}));
    CUSTODY_TRY(custom_pool.grant_access(peer_context));
    CUSTODY_TRY(fixture.primary_context.grant_access(peer_context));
    CUSTODY_TRY(peer_stream.wait(fixture.second_stream));
    CUSTODY_TRY_ASSIGN(auto pooled_data, custom_pool.allocate<int>(fixture.first_stream, 2));
    CUSTODY_TRY(peer_stream.fill(pooled_data, 6));
    CUSTODY_TRY(peer_stream.copy(pooled_data, fixture.data));
    CUSTODY_TRY_ASSIGN(const auto last_value, and_then(fixture.data.at(1), [&](auto last_element) {
                           return peer_stream.download(last_element);
                       }));
    CUSTODY_TRY(check_value(last_value == 6));
    CUSTODY_TRY(custom_pool.usage());
    CUSTODY_TRY(custom_pool.trim());
    return fixture.check_contents(fixture.data, {6, 6});
}

result<void> run_block_cache(scenario_fixture& fixture) {
    fixture.primary_context.device().value().driver().tune({.copy_threads = 0});
    for (int round = 0; round < 4; ++round) {
        CUSTODY_TRY_ASSIGN(auto pinned_data, fixture.primary_context.allocate_host<int>(2));
        CUSTODY_TRY_ASSIGN(auto scratch,
                           (round == 2 ? fixture.second_stream : fixture.first_stream).allocate<int>(2));
        CUSTODY_TRY(fixture.first_stream.copy(fixture.data, pinned_data));
        CUSTODY_TRY(fixture.first_stream.copy(pinned_data, scratch));
        CUSTODY_TRY(fixture.second_stream.copy(scratch, fixture.data));
    }
    CUSTODY_TRY(fixture.primary_context.cached());
    CUSTODY_TRY(fixture.primary_context.trim());
    return fixture.check_contents(fixture.data, {1, 2});
}

// The scenario would have to destroy a released handle on every error path, so it borrows handles from owners
// that outlive the borrowed objects.
result<void> run_borrow(scenario_fixture& fixture) {
    const driver cuda = fixture.primary_context.device().value().driver();
    CUSTODY_TRY(unsafe_borrow(cuda, fixture.primary_context.unsafe_handle()));
    CUSTODY_TRY_ASSIGN(const auto loaded_module, fixture.primary_context.load(get_scenario_kernels()));
    CUSTODY_TRY(unsafe_borrow(fixture.primary_context, loaded_module.unsafe_handle()));
    CUSTODY_TRY_ASSIGN(const auto array, fixture.first_stream.allocate_array<int>(2));
    CUSTODY_TRY(unsafe_borrow<array_view<int>>(fixture.first_stream, array.unsafe_handle(), 2));
    CUSTODY_TRY_ASSIGN(const auto borrowed,
                       unsafe_borrow(fixture.primary_context, fixture.first_stream.unsafe_handle()));
    CUSTODY_TRY(borrowed.wait(fixture.second_stream));
    CUSTODY_TRY(borrowed.fill(fixture.data, 4));
    CUSTODY_TRY(
        fixture.second_stream.unsafe_scope(uses{writes(fixture.data)}, [&](CUstream raw_stream, int* values) {
            return check(cuda.unsafe_table()(call::memset_d32_async, std::bit_cast<CUdeviceptr>(values), 7, 1,
                                             raw_stream));
        }));
    CUSTODY_TRY(unsafe_borrow<device_view<int>>(fixture.second_stream,
                                                std::bit_cast<int*>(fixture.data.unsafe_handle()), 2));
    CUSTODY_TRY_ASSIGN(const auto pinned_data, fixture.primary_context.allocate_host<int>(2));
    CUSTODY_TRY(unsafe_borrow<host_view<int>>(fixture.second_stream,
                                              std::bit_cast<int*>(pinned_data.unsafe_handle()), 2));
    CUSTODY_TRY(borrowed.synchronize());
    return fixture.check_contents(fixture.data, {7, 4});
}

result<void> run_release_and_adopt(scenario_fixture& fixture) {
    const driver cuda = fixture.primary_context.device().value().driver();
    const auto adopt_or_destroy = [&](auto handle, auto destroy_call) -> result<void> {
        const auto adopted = unsafe_adopt(fixture.primary_context, handle);
        if (adopted) return success();
        static_cast<void>(cuda.unsafe_table()(destroy_call, handle));
        return adopted.error();
    };
    const auto release_and_adopt = [&](auto owner_result, auto destroy_call) -> result<void> {
        CUSTODY_TRY_ASSIGN(auto owner, std::move(owner_result));
        CUSTODY_TRY_ASSIGN(const auto handle, unsafe_release(owner));
        return adopt_or_destroy(handle, destroy_call);
    };
    CUSTODY_TRY(fixture.first_stream.fill(fixture.data, 5));
    CUSTODY_TRY(release_and_adopt(fixture.primary_context.load(get_scenario_kernels()), call::module_unload));
    CUSTODY_TRY(release_and_adopt(fixture.primary_context.make_stream(), call::stream_destroy));
    CUSTODY_TRY(release_and_adopt(fixture.primary_context.make_event(), call::event_destroy));
    CUSTODY_TRY(release_and_adopt(fixture.primary_context.make_pool(), call::mem_pool_destroy));
    CUSTODY_TRY_ASSIGN(auto released_linker, fixture.primary_context.make_linker());
    CUSTODY_TRY_ASSIGN(const auto raw_linker, unsafe_release(released_linker));
    CUSTODY_TRY(adopt_or_destroy(raw_linker.handle, call::link_destroy));
    CUSTODY_TRY(fixture.first_stream.fill(fixture.data, 6));
    CUSTODY_TRY_ASSIGN(int* const values, unsafe_release(fixture.data));
    const auto adopted = unsafe_adopt<buffer<int>>(fixture.first_stream, values, 2);
    if (adopted) return fixture.check_contents(adopted.value(), {6, 6});
    static_cast<void>(cuda.unsafe_table()(call::mem_free, std::bit_cast<CUdeviceptr>(values)));
    return adopted.error();
}

}  // namespace

std::span<const scenario> get_scenarios() {
    get_scenario_kernels();
    static constexpr scenario scenarios[] = {
        {"queries", run_queries},
        {"events", run_with_fixture<run_events>},
        {"kernels", run_with_fixture<run_kernels>},
        {"linking", run_with_fixture<run_linker>},
        {"bundles", run_with_fixture<run_bundles>},
        {"multidimensional", run_with_fixture<run_multidimensional>},
        {"host memory", run_with_fixture<run_host_memory>},
        {"textures", run_with_fixture<run_textures>},
        {"callbacks and value operations", run_with_fixture<run_callbacks_and_value_operations>},
        {"graphs", run_with_fixture<run_graphs>},
        {"pools and peers", run_with_fixture<run_pools_and_peers>},
        {"caching", run_with_fixture<run_block_cache>},
        {"borrowing", run_with_fixture<run_borrow>},
        {"releasing", run_with_fixture<run_release_and_adopt>}};
    return scenarios;
}

}  // namespace custody::testing
