#include "driver/driver_state.hpp"

namespace custody {

driver::driver(const driver_table& table, std::shared_ptr<void> owner)
    : state_(std::make_shared<detail::driver_state>(table, std::move(owner))) {}

driver driver::create_derived(const driver_table& table, std::shared_ptr<void> owner) const {
    driver derived_driver{table, std::move(owner)};
    derived_driver.state_->cleanup.set_handler(state_->cleanup.get_handler());
    derived_driver.tune(tuning());
    return derived_driver;
}

driver driver::without(call_id call) const {
    driver_table table = state_->table;
    table.remove(call);
    return create_derived(table, state_);
}

result<version> driver::version(call_site site) const noexcept {
    return detail::with_driver(*this, site, [](auto& state) {
        return map(state.get(call::driver_get_version), detail::decode_version);
    });
}

void driver::on_cleanup_failure(std::function<void(const error&)> handler) const {
    state_->cleanup.set_handler(handler ? std::make_shared<const detail::cleanup_handler>(std::move(handler))
                                        : nullptr);
}

void driver::report_cleanup_failure(const error& failure) const noexcept { state_->cleanup.report(failure); }

void driver::tune(const custody::tuning& settings) const noexcept { state_->set_tuning(settings); }

tuning driver::tuning() const noexcept { return state_->get_tuning(); }

const driver_table& driver::unsafe_table() const noexcept { return state_->table; }

}  // namespace custody
