#include "simulator/driver_api_fixture.hpp"

#include <nlohmann/json.hpp>

#include <map>
#include <sstream>

namespace custody::testing::raw {

TEST_CASE("simulator::write_timeline overlaps only unordered work", "[simulator][stream]") {
    const driver_api_fixture fixture{{.records_timeline = true}};
    const bool is_ordered = GENERATE(true, false);
    fixture.require_call(call::memset_d16_async, fixture.device_data, static_cast<unsigned short>(0), 1U,
                         fixture.first_stream);
    if (is_ordered) fixture.order_streams(fixture.first_stream, fixture.second_stream);
    fixture.require_call(call::memset_d32_async, fixture.device_data + 4, 0U, 1U, fixture.second_stream);
    std::stringstream output;
    fixture.gpu.write_timeline(output);

    std::map<std::string, nlohmann::json> slices;
    std::map<int, std::string> track_names;
    const auto trace = nlohmann::json::parse(output);
    for (const auto& event : trace["traceEvents"]) {
        if (event["ph"] == "M") track_names[event["tid"]] = event["args"]["name"];
        if (event["ph"] == "X") slices[event["name"]] = event;
    }
    const auto& first_slice = slices.at("cuMemsetD16Async");
    const auto& second_slice = slices.at("cuMemsetD32Async");
    CHECK(track_names[second_slice["tid"]] == "stream 2");
    CHECK((second_slice["ts"].get<int>() >= first_slice["ts"].get<int>() + first_slice["dur"].get<int>()) ==
          is_ordered);
}

}  // namespace custody::testing::raw
