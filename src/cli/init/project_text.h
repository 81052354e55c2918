// The files of a new project, as text.
#pragma once

#include <map>
#include <string>

#include "cli/init/proposal.h"
#include "cli/init/survey.h"

namespace cupel::cli {

using ProjectFiles = std::map<std::string, std::string>;  // By their paths in the project.

// cupel.yml, .gitignore, and the JSON Schema that editors check the other files with.
ProjectFiles FrameFiles(const std::string& name);
// A small pipeline over a sample file.
ProjectFiles SampleFiles();
// REQUIRES: the group's patterns start at the project.
ProjectFiles TableFiles(const FileGroup& group, const Proposal& proposal);

}  // namespace cupel::cli
