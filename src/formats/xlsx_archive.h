// An xlsx file is a zip archive of XML documents. This reads them as streams of events.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "formats/bytes.h"

namespace cupel::bronze {

// Names are without their namespace prefix.
struct XmlElement {
  std::string_view name;
  const char* const* attributes;
  int depth = 0;  // The root's is 1.

  // Empty when it has no such attribute.
  std::string_view operator[](std::string_view attribute) const;
  bool Flag(std::string_view attribute) const;
};

struct XmlHandler {
  std::function<void(const XmlElement&)> open;
  std::function<void(std::string_view name)> close;
  std::function<void(std::string_view text)> text;
};

// Errors are of kind kData.
class XlsxArchive {
 public:
  XlsxArchive(const std::string& path, const ReadSettings& settings);
  ~XlsxArchive();

  bool Has(const std::string& part);
  // Unpacked, and 0 when there is no such part.
  uint64_t SizeOf(const std::string& part);
  void Begin(const std::string& part, XmlHandler handler);
  // Sends the next events of the part that was begun. False when they were its last.
  bool Step();
  // Both, to the part's end.
  void ReadPart(const std::string& part, XmlHandler handler);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cupel::bronze
