// Compares random 3D copies and fills, in every kind of memory, with a model that uses host vectors.
#include "support/fixtures.hpp"

#include <algorithm>
#include <random>
#include <variant>

namespace custody::testing {
namespace {

template <class T>
using any_region = std::variant<device_view<T, 3>, host_view<T, 3>, managed_view<T, 3>, array_view<T, 3>,
                                pitched_span<T, 3>>;

/// Holds a 3D region in each kind of memory, all with the same extent, and the expected contents of each.
template <class T>
class region_model {
public:
    explicit region_model(const context_fixture& fixture, unsigned seed)
        : streams_{fixture.make_stream(), fixture.make_stream()}, generator_(seed) {
        regions_.emplace_back(require_value(fixture.stream.allocate<T, 3>(full_extent)).view());
        regions_.emplace_back(require_value(fixture.stream.allocate<T, 3>(full_extent)).view());
        regions_.emplace_back(require_value(fixture.context.allocate_host<T, 3>(full_extent)).view());
        regions_.emplace_back(require_value(fixture.stream.allocate_managed<T, 3>(full_extent)).view());
        if constexpr (texel<T>)
            regions_.emplace_back(require_value(fixture.stream.allocate_array<T, 3>(full_extent)).view());
        // The slice pitch is not a multiple of the row pitch, so the driver cannot express it as a row count.
        auto linear_data = require_value(fixture.stream.allocate<T>(2 * element_count));
        regions_.emplace_back(
            require_value(pitched(linear_data, full_extent, {8 * sizeof(T), 43 * sizeof(T)})));
        regions_.emplace_back(require_value(pitched(pageable_, full_extent)));
        expected_.resize(regions_.size(), std::vector<T>(element_count));
    }

    /// Applies a random fill or copy to the regions and to their expected contents.
    void apply_random_operation() {
        const extent size{generate_below(full_extent.width() + 1), generate_below(full_extent.height() + 1),
                          generate_below(full_extent.depth() + 1)};
        const std::size_t destination_index = generate_below(regions_.size());
        const std::size_t source_index = generate_below(regions_.size());
        const extent destination_origin = generate_origin(size);
        const extent source_origin = generate_origin(size);
        const custody::stream& target_stream = streams_[generate_below(2)];
        if (generate_below(3) == 0) {
            T value{};
            for (std::byte& byte : std::as_writable_bytes(std::span{&value, 1}))
                byte = static_cast<std::byte>(generate_below(4) == 0 ? 1 : generate_below(100));
            std::visit(
                [&](const auto& region) {
                    if constexpr (detail::tracked_memory<decltype(region)>) {
                        require_value(
                            target_stream.fill(get_subregion(region, destination_origin, size), value));
                        for (const std::size_t index : get_linear_indices(destination_origin, size))
                            expected_[destination_index][index] = value;
                    }
                },
                regions_[destination_index]);
            return;
        }
        std::visit(
            [&](const auto& source, const auto& destination) {
                if constexpr (detail::tracked_memory<decltype(source)> ||
                              detail::tracked_memory<decltype(destination)>)
                    check_copy(target_stream.copy(get_subregion(source, source_origin, size),
                                                  get_subregion(destination, destination_origin, size)),
                               source_index, get_linear_indices(source_origin, size), destination_index,
                               get_linear_indices(destination_origin, size));
            },
            regions_[source_index], regions_[destination_index]);
    }

    /// Checks that each region has its expected contents.
    void check_contents() {
        for (std::size_t i = 0; i < regions_.size(); ++i) {
            CAPTURE(i);
            std::visit(
                [&](const auto& region) {
                    if constexpr (detail::tracked_memory<decltype(region)>) {
                        REQUIRE(require_value(streams_[0].download(region)) == expected_[i]);
                    } else {
                        REQUIRE(pageable_ == expected_[i]);
                    }
                },
                regions_[i]);
        }
    }

private:
    static constexpr extent<3> full_extent{7, 5, 4};
    static constexpr std::size_t element_count = std::size_t{7} * 5 * 4;

    /// Returns a random number less than `count`.
    std::size_t generate_below(std::size_t count) { return generator_() % count; }

    /// Returns a random origin at which a subregion of extent `size` fits in `full_extent`.
    extent<3> generate_origin(extent<3> size) {
        return {generate_below(full_extent.width() - size.width() + 1),
                generate_below(full_extent.height() - size.height() + 1),
                generate_below(full_extent.depth() - size.depth() + 1)};
    }

    static std::size_t get_linear_index(std::size_t x, std::size_t y, std::size_t z) {
        return (z * full_extent.height() + y) * full_extent.width() + x;
    }

    static std::vector<std::size_t> get_linear_indices(extent<3> origin, extent<3> size) {
        std::vector<std::size_t> linear_indices;
        for (std::size_t i = 0; i < size.width() * size.height() * size.depth(); ++i) {
            linear_indices.push_back(get_linear_index(origin.width() + i % size.width(),
                                                      origin.height() + i / size.width() % size.height(),
                                                      origin.depth() + i / size.width() / size.height()));
        }
        return linear_indices;
    }

    template <class View>
    auto get_subregion(const View& region, extent<3> origin, extent<3> size) {
        if constexpr (detail::tracked_memory<View>) {
            return require_value(region.slice(origin, size));
        } else {
            const std::size_t start_index =
                std::min(element_count, get_linear_index(origin.width(), origin.height(), origin.depth()));
            return require_value(pitched(std::span{pageable_}.subspan(start_index), size,
                                         {region.row_pitch(), region.slice_pitch()}));
        }
    }

    /// Checks that a copy failed if its operands overlap. Otherwise, applies it to the expected contents.
    void check_copy(const result<void>& copy_result, std::size_t source_index,
                    const std::vector<std::size_t>& read_indices, std::size_t destination_index,
                    const std::vector<std::size_t>& written_indices) {
        if (source_index == destination_index &&
            std::ranges::find_first_of(read_indices, written_indices) != read_indices.end()) {
            REQUIRE(require_error(copy_result) == errc::overlap);
            return;
        }
        require_value(copy_result);
        for (std::size_t i = 0; i < read_indices.size(); ++i)
            expected_[destination_index][written_indices[i]] = expected_[source_index][read_indices[i]];
    }

    std::array<custody::stream, 2> streams_;
    std::mt19937 generator_;
    std::vector<T> pageable_ = std::vector<T>(element_count);
    std::vector<any_region<T>> regions_;
    std::vector<std::vector<T>> expected_;
};

template <class T>
void check_against_model(const context_fixture& fixture) {
    for (unsigned seed = 0; seed < 4; ++seed) {
        CAPTURE(sizeof(T), seed);
        region_model<T> model{fixture, seed};
        for (int step = 1; step <= 300; ++step) {
            model.apply_random_operation();
            if (step % 50 == 0) model.check_contents();
        }
    }
}

}  // namespace

TEST_CASE_METHOD(context_fixture, "random 3D copies and fills match a host model in every kind of memory",
                 "[memory][copy][fill]") {
    check_against_model<std::uint16_t>(*this);
    check_against_model<std::array<std::uint8_t, 3>>(*this);
    check_against_model<std::array<std::uint32_t, 2>>(*this);
}

}  // namespace custody::testing
