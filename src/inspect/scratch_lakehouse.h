#pragma once

#include "base/scratch_folder.h"
#include "lakehouse/lakehouse.h"

namespace cupel {

// A project over an empty warehouse that is removed with this.
class ScratchLakehouse {
 public:
  ScratchLakehouse(Project project, Context& context)
      : lakehouse_(Moved(std::move(project), folder_.path()), context) {}

  Lakehouse& operator*() { return lakehouse_; }
  Lakehouse* operator->() { return &lakehouse_; }

 private:
  static Project Moved(Project project, const std::string& folder) {
    project.warehouse = folder + "/warehouse";
    project.catalog = folder + "/warehouse/catalog.db";
    project.environment.clear();
    project.publish.clear();
    project.delta = false;
    project.use_trino = false;
    return project;
  }

  ScratchFolder folder_;
  Lakehouse lakehouse_;
};

}  // namespace cupel
