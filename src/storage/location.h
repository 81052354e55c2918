// Locations as text. Nothing here touches a file, except Glob.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "storage/storage.h"

namespace cupel {

bool IsLocal(std::string_view location);
bool IsS3(std::string_view location);
bool IsHttp(std::string_view location);
// One spelling for each place: no file://, s3:// for s3a://, no ".", ".." or trailing slash.
std::string NormalLocation(std::string_view location);
// Where an S3 key has its first "//"; npos for any other location.
size_t DoubledSlash(std::string_view location);
// `location` itself when it is absolute or a URL, else under `base`.
std::string ResolveLocation(std::string_view base, std::string_view location);
std::string JoinLocation(std::string_view folder, std::string_view name);
std::string ParentOf(std::string_view location);
std::string NameOf(std::string_view location);
// Whether `location` lies strictly under `folder`.
bool IsInside(std::string_view folder, std::string_view location);
// Without passwords, tokens and signatures: fit for a log, an error or metadata.
std::string WithoutSecrets(std::string_view location);

// The files that match *, **, ?, [a-z] and {a,b}, sorted. A relative pattern starts at `base`,
// whose own characters are never a pattern. A folder stands for every file under it. Names that
// start with a dot match only where the pattern spells the dot. An http(s) URL is never a pattern.
std::vector<FileInfo> Glob(Storage& storage, std::string_view base, std::string_view pattern);

}  // namespace cupel
