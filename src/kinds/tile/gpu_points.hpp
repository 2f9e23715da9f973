// The tasks of a point pass. See plan/point_pass.hpp.
#pragma once

#include "emit/tasks.hpp"

namespace headrace::kinds {

/// Visits the worker's tasks among those that the box around a table's points bears on. `table`
/// counts the `first_marks`. A task that two tables share is the same, and so gives the same bits.
void for_each_task_near_points(
    emit::Function& f, const emit::Box& box, const emit::Worker& worker,
    const std::function<void(const emit::Box& task, const emit::Expr& table)>& body);

}  // namespace headrace::kinds
