#include "formats/xlsx_archive.h"

#include <expat.h>
#include <fmt/format.h>

#include <exception>

#include "base/error.h"
#include "base/text.h"
#include "formats/limits.h"
#include "formats/zip_archive.h"

namespace cupel::bronze {
namespace {

constexpr int kStepBytes = 64 << 10;

std::string_view WithoutPrefix(std::string_view name) { return name.substr(name.find(':') + 1); }

[[noreturn]] void Refuse(std::string_view reason) {
  throw Error(ErrorKind::kData, fmt::format("it cannot be read as xlsx: {}", reason));
}

}  // namespace

std::string_view XmlElement::operator[](std::string_view attribute) const {
  for (const char* const* pair = attributes; *pair != nullptr; pair += 2) {
    if (WithoutPrefix(pair[0]) == attribute) return pair[1];
  }
  return {};
}

bool XmlElement::Flag(std::string_view attribute) const {
  return HasName({"1", "true"}, Trim((*this)[attribute]));
}

struct XlsxArchive::State {
  ZipArchive zip;
  UnpackBudget budget;
  std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser{nullptr, XML_ParserFree};
  XmlHandler handler;
  std::string part;
  std::exception_ptr thrown;
  int depth = 0;
  size_t since_event = 0;  // Bytes that the parser is holding.

  // An exception must not pass through the parser, which is C.
  template <typename Work>
  static void Handle(void* self, const Work& work) {
    State& state = *static_cast<State*>(self);
    state.since_event = 0;
    try {
      if (!state.thrown) work(state);
    } catch (...) {
      state.thrown = std::current_exception();
      XML_StopParser(state.parser.get(), XML_FALSE);
    }
  }

  static void OnOpen(void* self, const char* name, const char** attributes) {
    Handle(self, [&](State& state) {
      if (++state.depth > kMaxNesting) RefuseDeepNesting();
      state.handler.open({WithoutPrefix(name), attributes, state.depth});
    });
  }

  static void OnClose(void* self, const char* name) {
    Handle(self, [&](State& state) {
      --state.depth;
      if (state.handler.close) state.handler.close(WithoutPrefix(name));
    });
  }

  static void OnText(void* self, const char* text, int size) {
    Handle(self, [&](State& state) {
      if (state.handler.text) state.handler.text({text, static_cast<size_t>(size)});
    });
  }

  static void OnDoctype(void* self, const char* /*name*/, const char* /*system*/,
                        const char* /*identifier*/, int /*has_subset*/) {
    Handle(self, [](State&) { Refuse("it declares a document type, which no workbook does"); });
  }
};

XlsxArchive::XlsxArchive(const std::string& path, const ReadSettings& settings)
    : state_(new State{ZipArchive(path), UnpackBudget(path, settings)}) {}

XlsxArchive::~XlsxArchive() = default;

bool XlsxArchive::Has(const std::string& part) { return state_->zip.Find(part) != nullptr; }

uint64_t XlsxArchive::SizeOf(const std::string& part) {
  const ZipArchive::Member* member = state_->zip.Find(part);
  return member == nullptr ? 0 : member->bytes;
}

void XlsxArchive::Begin(const std::string& part, XmlHandler handler) {
  State& state = *state_;
  const ZipArchive::Member* member = state.zip.Find(part);
  if (member == nullptr) Refuse("it lacks " + part);
  state.zip.Begin(*member);
  state.part = part;
  state.handler = std::move(handler);
  state.parser.reset(XML_ParserCreate(nullptr));
  XML_Parser parser = state.parser.get();
  XML_SetUserData(parser, &state);
  XML_SetElementHandler(parser, State::OnOpen, State::OnClose);
  XML_SetCharacterDataHandler(parser, State::OnText);
  XML_SetStartDoctypeDeclHandler(parser, State::OnDoctype);
}

bool XlsxArchive::Step() {
  State& state = *state_;
  XML_Parser parser = state.parser.get();
  void* buffer = XML_GetBuffer(parser, kStepBytes);
  if (buffer == nullptr) throw std::bad_alloc();
  const auto count = static_cast<int>(state.zip.Read(buffer, kStepBytes));
  state.budget.Spend(count);
  if ((state.since_event += count) > kMaxLineBytes) RefuseLongLine();
  const XML_Status status = XML_ParseBuffer(parser, count, static_cast<int>(count == 0));
  if (state.thrown) std::rethrow_exception(state.thrown);
  if (status != XML_STATUS_OK) {
    Refuse(fmt::format("{}: {}", state.part, XML_ErrorString(XML_GetErrorCode(parser))));
  }
  return count > 0;
}

void XlsxArchive::ReadPart(const std::string& part, XmlHandler handler) {
  Begin(part, std::move(handler));
  while (Step()) {
  }
}

}  // namespace cupel::bronze
