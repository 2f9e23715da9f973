// The filters of `scipy.ndimage`, as stages. Each adds to the pipeline that made its input.
#pragma once

#include <headrace/filters/arguments.hpp>
#include <headrace/filters/generic.hpp>
#include <headrace/filters/interpolation.hpp>
#include <headrace/filters/linear.hpp>
#include <headrace/filters/measurements.hpp>
#include <headrace/filters/morphology.hpp>
#include <headrace/filters/rank.hpp>
