// One reader for each kind of project file: from its tree to its struct.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "project/project.h"
#include "project/yaml.h"

namespace cupel {

// cupel.yml. REQUIRES: project.root is set.
void ReadProjectSettings(const YamlNode& file, Project& project);

std::vector<PublishTarget> ReadPublish(const YamlNode& node);

Stream ReadStream(const std::string& name, const YamlNode& file);
PostgresSource ReadPostgresSource(const YamlNode& node);
KafkaSource ReadKafkaSource(const YamlNode& node);
BronzeTable ReadBronze(const std::string& name, const YamlNode& file,
                       const std::vector<Stream>& streams);

// `sql` is that of the .sql file of the same name, if there is one.
DerivedTable ReadDerived(const TableName& name, const YamlNode& file, std::optional<UserSql> sql);
Endpoint ReadEndpoint(const std::string& name, const YamlNode& file, std::optional<UserSql> sql);

// The `checks:` of a table's file.
std::vector<Check> ReadChecks(const YamlNode& file);

// Its `columns:`. REQUIRES: the table's checks, and its rules and key, have been read.
void ReadColumnSpecs(const YamlNode& file, BronzeTable& table);
void ReadColumnSpecs(const YamlNode& file, DerivedTable& table);

// The file's own `sql:`, or else `beside`. It is an error to have both.
std::optional<UserSql> ChooseSql(const YamlNode& file, std::optional<UserSql> beside);

}  // namespace cupel
