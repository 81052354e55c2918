// The two ways to tell another system something. Both give up within half a minute, and throw kIo,
// or kDenied when the receiver has heard and said no. They go on when the process has been asked to
// stop, as that may be the very news.
#pragma once

#include <string>
#include <vector>

namespace cupel {

// Errors name the host alone: the rest of a webhook's URL is its secret.
void PostJson(const std::string& url, const std::string& body, const std::string& bearer = {});

// Runs a program in `folder`, with NAME=value settings added to its environment. What it prints
// goes to stderr.
void RunProgram(const std::vector<std::string>& words, const std::string& folder,
                const std::vector<std::string>& environment, const std::string& input);

}  // namespace cupel
