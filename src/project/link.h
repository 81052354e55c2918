// What a project's definitions mean for each other, once all are read.
#pragma once

#include "project/project.h"

namespace cupel {

// Takes the views out of `project.derived`, puts them and the macros into all SQL, and tells each
// keyed table of the snapshots that it reads. Throws kProject.
void LinkProject(Project& project);

}  // namespace cupel
