// Finds and reads the files of one of a project's folders.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "project/variables.h"
#include "project/yaml.h"

namespace cupel {

// What one name's files hold, with variables put in. With a .sql file alone, `yaml` is empty.
struct Definition {
  YamlNode yaml;
  std::optional<UserSql> sql;
};

// The folder's files that have one of the extensions, sorted and relative to the project. Others,
// which a user may expect to be read, are noted in the project's warnings.
std::vector<std::string> ListFolder(const std::string& folder,
                                    const std::vector<std::string>& extensions, Project& project);

// By name. A file with `for_each` gives several.
std::map<std::string, Definition> ReadFolder(const std::string& folder, Project& project,
                                             Variables& variables);

}  // namespace cupel
