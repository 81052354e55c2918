// Finds the outer joins that act as inner ones. In `a LEFT JOIN b ON … RIGHT JOIN c ON b.k = c.k`,
// a row of a with no b has a NULL for b.k, and so matches no c: it might as well not be there.
#pragma once

#include "sql/plan.h"

namespace cupel {

// Pure. The same query, with the same relations and columns, in which those joins are inner.
bound::Plan WithoutIdlePadding(bound::Plan plan);

}  // namespace cupel
