// What a table with a key does by itself, over a database or a topic.
#pragma once

#include "project/project.h"

namespace cupel {

// Over a feed of changes it follows deletes, and over a database's snapshots it drops what they
// lack. Throws kProject for a setting that would contradict that.
void FollowDatabaseSources(Project& project);

}  // namespace cupel
