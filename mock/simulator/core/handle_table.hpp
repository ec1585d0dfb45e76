#pragma once

#include "simulator/core/driver_object.hpp"
#include "simulator/core/finding_log.hpp"

#include <bit>
#include <vector>

namespace custody::mock {

/// Maps handles to the live objects of one type. Like the real driver, it reuses the most recently freed
/// handle first.
template <class Handle, class Object>
class handle_table {
public:
    /// @param type_name The name of the type in findings, such as "stream".
    /// @param table_id Selects the range of handle values. Tables with different ids share no handle.
    /// @param invalid_handle_status The error for a null or stale handle.
    handle_table(const call_tracker& calls, finding_log& findings, const char* type_name,
                 std::uintptr_t table_id, CUresult invalid_handle_status = CUDA_ERROR_INVALID_HANDLE)
        : calls_(calls),
          findings_(findings),
          type_name_(type_name),
          first_handle_(table_id << 40),
          invalid_handle_status_(invalid_handle_status) {}

    /// Initializes the `driver_object` base of `object`, and returns its new handle.
    Handle add(const std::shared_ptr<Object>& object, std::shared_ptr<context_base> context = nullptr) {
        static_cast<driver_object&>(*object) = {
            {type_name_, ++created_count_}, calls_.get_current_call(), {}, std::move(context)};
        if (free_indices_.empty()) {
            free_indices_.push_back(slots_.size());
            slots_.emplace_back();
        }
        const std::size_t index = free_indices_.back();
        free_indices_.pop_back();
        slots_[index].object = object;
        if (object->context) ++object->context->live_object_count;
        return to_handle(index);
    }

    /// Returns the object, or null if `handle` is not live.
    std::shared_ptr<Object> find(Handle handle) const noexcept {
        const std::size_t index = to_index(handle);
        return index < slots_.size() ? slots_[index].object : nullptr;
    }

    /// Returns the object. Fails the call if `handle` is not live, with a finding unless it is null.
    /// @param stale_handle_kind The kind of finding to report if the object has been destroyed.
    std::shared_ptr<Object> get_shared(Handle handle,
                                       finding_kind stale_handle_kind = finding_kind::stale_handle) const {
        require(handle != Handle{}, invalid_handle_status_);
        const std::size_t index = to_index(handle);
        if (index >= slots_.size())
            findings_.fail_call(invalid_handle_status_, finding_kind::stale_handle,
                                concatenate("is passed ", hex{std::bit_cast<std::uintptr_t>(handle)},
                                     ", which is not a valid ", type_name_, " handle"));
        const slot& entry = slots_[index];
        if (!entry.object)
            findings_.fail_call(
                invalid_handle_status_, stale_handle_kind,
                concatenate("is passed ", entry.previous_name, ", which was destroyed by ", entry.destroyed_by));
        return entry.object;
    }
    /// Returns the object, or fails the call as `get_shared` does. Do not keep the reference across a wait,
    /// during which another thread may destroy the object.
    Object& operator[](Handle handle) const { return *get_shared(handle); }
    /// Fails the call as `get_shared` does if `handle` is not live.
    void validate(Handle handle) const { get_shared(handle); }

    /// Frees `handle` for reuse and returns its object. Reports a double free if it has already been removed.
    std::shared_ptr<Object> remove(Handle handle) {
        auto object = get_shared(handle, finding_kind::double_free);
        free_indices_.push_back(to_index(handle));
        object->destroyed_by = calls_.get_current_call();
        slots_[to_index(handle)] = {nullptr, *object, calls_.get_current_call()};
        if (object->context) --object->context->live_object_count;
        return object;
    }

    /// Calls `visit(handle, object)` for each live object. `visit` may remove that object.
    template <class Visitor>
    void for_each(Visitor visit) const {
        for (std::size_t index = 0; index < slots_.size(); ++index) {
            if (const auto object = slots_[index].object) visit(to_handle(index), *object);
        }
    }

private:
    static constexpr std::uintptr_t handle_stride = 16;

    struct slot {
        std::shared_ptr<Object> object;
        /// While `object` is null, these two describe the object that last occupied the slot.
        object_name previous_name;
        call_record destroyed_by;
    };

    Handle to_handle(std::size_t index) const noexcept {
        return std::bit_cast<Handle>(first_handle_ + index * handle_stride);
    }
    /// The rotation maps a misaligned handle to an index that is out of range.
    std::size_t to_index(Handle handle) const noexcept {
        return std::rotr(std::bit_cast<std::uintptr_t>(handle) - first_handle_,
                         std::countr_zero(handle_stride));
    }

    const call_tracker& calls_;
    finding_log& findings_;
    const char* type_name_;
    std::uintptr_t first_handle_;
    CUresult invalid_handle_status_;
    std::size_t created_count_ = 0;
    std::vector<slot> slots_;
    std::vector<std::size_t> free_indices_;
};

}  // namespace custody::mock
