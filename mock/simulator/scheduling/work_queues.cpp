#include "simulator/scheduling/work_queues.hpp"

#include <algorithm>

namespace custody::mock {

operation_ptr work_queues::enqueue(queue_id queue, object_name stream, call_record call, task action,
                                   std::vector<operation_ptr> dependencies) {
    auto work = std::make_shared<operation>();
    work->position = std::make_shared<queue_position>(queue_position{queue, advance_time()});
    work->host_sync_time = work->timeline_end_time = work->get_issue_time();
    work->call = call;
    work->detail = std::move(action.detail);
    work->stream = stream;
    std::erase_if(dependencies, [](const operation_ptr& dependency) {
        return !dependency || dependency->is_observed_by_host();
    });

    if (action.is_host_observable()) host_observable_operations_.emplace(work->get_issue_time(), work);
    if (action.kind == task_kind::value_wait) ++pending_value_wait_count_;
    queue_state& state = queues_[queue];
    if (state.pending.empty()) fronts_.emplace_hint(fronts_.end(), work->get_issue_time(), &state);
    state.pending.push_back({work, std::move(action), std::move(dependencies)});
    state.unobserved.push_back(work->position);
    return state.last_enqueued = work;
}

const operation* work_queues::resolve_dependencies(queue_state& state) {
    entry& front = state.pending.front();
    if (const operation_ptr previous = std::move(state.last_completed)) {
        front.work->predecessors = previous->predecessors;
        front.work->order_after(*previous);
    }
    for (; !front.dependencies.empty(); front.dependencies.pop_back()) {
        if (!front.dependencies.back()->has_run) return front.dependencies.back().get();
        front.work->order_after(*front.dependencies.back());
    }
    return nullptr;
}

work_queues::entry* work_queues::run_through(const operation& target) {
    if (target.has_run) return nullptr;
    // The pointers stay valid: each operation is owned by the entry that waits for it, lower on the stack.
    std::vector<const operation*> stack{&target};
    while (!stack.empty()) {
        if (stack.back()->has_run) {
            stack.pop_back();
            continue;
        }
        queue_state& state = queues_.at(stack.back()->position->queue);
        if (const operation* const dependency = resolve_dependencies(state)) {
            stack.push_back(dependency);
        } else if (!try_run(state.pending.front())) {
            return &state.pending.front();
        }
    }
    return nullptr;
}

work_queues::entry* work_queues::find_ready_front(logical_time min_issue_time) {
    for (auto front = fronts_.lower_bound(min_issue_time); front != fronts_.end(); ++front) {
        if (resolve_dependencies(*front->second) == nullptr) return &front->second->pending.front();
    }
    return nullptr;
}

bool work_queues::try_run(entry& front) {
    const task& action = front.action;
    if (front.is_dispatched || action.kind == task_kind::callback) return false;
    if (sticky_error_ == CUDA_SUCCESS) {
        if (action.kind == task_kind::host_function) return false;
        try {
            if (action.is_satisfied && !action.is_satisfied(front.work)) return false;
            if (action.run) action.run(front.work);
        } catch (const std::bad_alloc&) {
            set_sticky_error(CUDA_ERROR_OUT_OF_MEMORY);
        }
    }
    complete(front);
    return true;
}

void work_queues::complete(entry& front) {
    const operation_ptr work = front.work;
    const auto queue = queues_.find(work->position->queue);
    queue_state& state = queue->second;
    work->has_run = true;
    work->run_index = ++completed_count_;
    work->timeline_end_time = std::max(work->timeline_end_time, work->host_sync_time) + nominal_duration;
    if (front.action.kind == task_kind::value_wait) --pending_value_wait_count_;
    host_observable_operations_.erase(work->get_issue_time());

    state.pending.pop_front();
    state.last_completed = work;
    auto node = fronts_.extract(work->get_issue_time());
    if (!state.pending.empty()) {
        node.key() = state.pending.front().work->get_issue_time();
        fronts_.insert(std::move(node));
    } else if (state.unobserved.empty()) {
        queues_.erase(queue);
    }
    if (on_complete_) on_complete_(*work);
}

void work_queues::record_host_sync_through(queue_id queue, logical_time last_issue_time) {
    const auto iterator = queues_.find(queue);
    if (iterator == queues_.end()) return;
    auto& unobserved = iterator->second.unobserved;
    const logical_time sync_time = advance_time();
    for (; !unobserved.empty() && unobserved.front()->issue_time <= last_issue_time; unobserved.pop_front())
        unobserved.front()->observed_time = sync_time;
    if (unobserved.empty() && iterator->second.pending.empty()) queues_.erase(iterator);
}

void work_queues::record_host_sync_before(const operation& started) {
    record_host_sync_through(started.position->queue, started.get_issue_time() - 1);
    if (!started.predecessors) return;
    for (const auto& [queue, predecessor] : *started.predecessors)
        record_host_sync_through(queue, predecessor->issue_time);
}

void work_queues::record_host_sync(const operation& completed) {
    if (completed.is_observed_by_host()) return;
    record_host_sync_before(completed);
    record_host_sync_through(completed.position->queue, completed.get_issue_time());
}

operation_ptr work_queues::get_last_operation(queue_id queue) const {
    const auto iterator = queues_.find(queue);
    return iterator == queues_.end() ? nullptr : iterator->second.last_enqueued;
}

std::size_t work_queues::get_pending_count(queue_id queue) const {
    const auto iterator = queues_.find(queue);
    return iterator == queues_.end() ? 0 : iterator->second.pending.size();
}

}  // namespace custody::mock
