#include "server/pages/document.h"

#include <fmt/format.h>

#include "base/embedded_file.h"
#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"

namespace cupel {
std::vector<EmbeddedFile> PageFiles();
}  // namespace cupel

namespace cupel::server::pages {
namespace {

// The chart library sets style attributes, which is why inline styles are allowed.
std::string Document(std::string_view policy, std::string_view style, std::string_view scripts) {
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; base-uri 'none'; form-action 'none'; {}">
<title>Cupel</title>
<link rel="icon" href="data:image/svg+xml,{}">
{}
</head>
<body>
<noscript>These pages need JavaScript.</noscript>
<div id="app"></div>
{}
</body>
</html>
)",
                     policy, PercentEncode(PageFile("icon.svg")), style, scripts);
}

}  // namespace

std::string_view PageFile(std::string_view name) {
  for (const EmbeddedFile& file : PageFiles()) {
    if (file.path == name) return file.bytes;
  }
  throw Error(ErrorKind::kUnsupported, "this Cupel was built without its web pages",
              "build it with -DCUPEL_WEB=ON");
}

std::string ServedDocument() {
  return Document("script-src 'self'; connect-src 'self'; style-src 'self' 'unsafe-inline'",
                  R"(<link rel="stylesheet" href="ui/pages.css">)",
                  R"(<script src="ui/pages.js"></script>)");
}

std::string OfflineDocument(const Json& data) {
  const std::string nonce = NewUuid();
  // Without a "<", no text in the data can end its element.
  const std::string json = ReplaceAll(DumpJson(data), "<", "\\u003c");
  return Document(fmt::format("script-src 'nonce-{}'; style-src 'unsafe-inline'", nonce),
                  fmt::format("<style>{}</style>", PageFile("pages.css")),
                  fmt::format("<script id=\"report\" type=\"application/json\">{}</script>\n"
                              "<script nonce=\"{}\">{}</script>",
                              json, nonce, PageFile("pages.js")));
}

}  // namespace cupel::server::pages
