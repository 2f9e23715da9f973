// half, bfloat16 and saturate_cast: the one Headrace header that a stage header may include.
#pragma once
