#include "cli/sql/prompt.h"

#include <histedit.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <set>
#include <thread>

#include "base/text.h"
#include "cli/print.h"
#include "sql/tokens.h"

namespace cupel::cli {
namespace {

constexpr int kHistorySize = 1000;
constexpr const char* kHelp =
    "End a statement with a semicolon. Tab completes names, and Ctrl-R searches the history.\n"
    "SHOW TABLES;  DESCRIBE schema.table;  SHOW CREATE TABLE schema.table;\n"
    "Ctrl-C stops a statement. Ctrl-D or `exit` leaves.";

// While it lives, Ctrl-C stops the statement and not the program. The signal goes to the first
// thread that does not block it, which is this one.
class Interrupter {
 public:
  explicit Interrupter(SqlSession& session) {
    sem_init(&pressed_, 0, 0);
    thread_ = std::jthread([&session](const std::stop_token& end) {
      while (sem_wait(&pressed_) == 0 && !end.stop_requested()) session.Interrupt();
    });
    struct sigaction action = {};
    action.sa_handler = [](int) { sem_post(&pressed_); };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, nullptr);
    Mask(SIG_UNBLOCK);
  }
  ~Interrupter() {
    Mask(SIG_BLOCK);
    thread_.request_stop();
    sem_post(&pressed_);
  }
  Interrupter(const Interrupter&) = delete;
  Interrupter& operator=(const Interrupter&) = delete;

 private:
  static void Mask(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(how, &signals, nullptr);
  }

  static inline sem_t pressed_;  // A signal handler can reach nothing but a static.
  std::jthread thread_;
};

std::string HistoryPath() {
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  if (state == nullptr && home == nullptr) return {};
  const std::filesystem::path folder =
      (state != nullptr ? std::filesystem::path(state)
                        : home / std::filesystem::path(".local/state")) /
      "cupel";
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error ? "" : (folder / "history").string();
}

class LineEditor {
 public:
  explicit LineEditor(Lakehouse& lakehouse)
      : lakehouse_(lakehouse),
        history_(history_init(), history_end),
        editor_(el_init("cupel", stdin, isatty(STDOUT_FILENO) != 0 ? stdout : stderr, stderr),
                el_end) {
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, kHistorySize);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    history(history_.get(), &event, H_LOAD, path_.c_str());
    EditLine* editor = editor_.get();
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, history_.get());
    el_set(editor, EL_PROMPT, +[](EditLine* e) { return Of(e).prompt_.data(); });
    el_set(editor, EL_GETCFN, +[](EditLine* e, wchar_t* key) { return Of(e).ReadKey(key); });
    el_set(
        editor, EL_ADDFN, "complete", "Complete a name",
        +[](EditLine* e, int) { return Of(e).Complete(); });
    el_set(editor, EL_BIND, "^I", "complete", nullptr);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_source(editor, nullptr);
  }

  enum class Ending { kLine, kCancelled, kClosed };

  Ending Read(std::string prompt, std::string& text) {
    prompt_ = std::move(prompt);
    ending_ = Ending::kClosed;
    int count = 0;
    const char* line = el_gets(editor_.get(), &count);
    if (line == nullptr || count <= 0) return ending_;
    text += line;
    return Ending::kLine;
  }

  void Remember(std::string_view text) {
    HistEvent event;
    history(history_.get(), &event, H_ENTER, std::string(Trim(text)).c_str());
    history(history_.get(), &event, H_SAVE, path_.c_str());
    chmod(path_.c_str(), S_IRUSR | S_IWUSR);
  }

 private:
  static LineEditor& Of(EditLine* editor) {
    void* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    return *static_cast<LineEditor*>(self);
  }

  // Waits in a way that Ctrl-C and a cancellation can end. 1: a key; 0: the end.
  int ReadKey(wchar_t* key) {
    constexpr int kPollMilliseconds = 200;
    std::mbstate_t state = {};
    while (!lakehouse_.context().cancellation.requested()) {
      pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
      const int ready = poll(&input, 1, kPollMilliseconds);
      if (ready == 0) continue;
      if (ready < 0 && errno == EINTR) ending_ = Ending::kCancelled;
      char byte = 0;
      if (ready < 0 || read(STDIN_FILENO, &byte, 1) != 1) break;
      const size_t used = std::mbrtowc(key, &byte, 1, &state);
      if (used <= 1) return 1;
      if (used == static_cast<size_t>(-1)) state = {};
    }
    return 0;
  }

  // Every table, and the columns of those that the line names.
  std::set<std::string> Names(const std::string& line) {
    std::set<std::string> names;
    for (const TableName& table : lakehouse_.warehouse().TableNames()) {
      names.insert(table.ToString());
      if (Lower(line).find(Lower(table.ToString())) == std::string::npos) continue;
      for (const std::string& column : lakehouse_.warehouse().Get(table)->schema().Names()) {
        names.insert(column);
      }
    }
    return names;
  }

  unsigned char Complete() try {
    const LineInfo* line = el_line(editor_.get());
    const std::string before(line->buffer, line->cursor);
    const std::string word = before.substr(before.find_last_of(" \t\n(,=") + 1);
    std::vector<std::string> matches;
    for (const std::string& name : Names({line->buffer, line->lastchar})) {
      if (Lower(name).starts_with(Lower(word))) matches.push_back(name);
    }
    if (word.empty()) return el_insertstr(editor_.get(), "  ") == 0 ? CC_REFRESH : CC_ERROR;
    if (matches.empty()) return CC_ERROR;
    const auto shared = std::ranges::mismatch(matches.front(), matches.back()).in1;
    if (shared - matches.front().begin() > std::ssize(word)) {
      el_insertstr(editor_.get(),
                   std::string(matches.front().begin() + std::ssize(word), shared).c_str());
      return CC_REFRESH;
    }
    PrintLine("\n" + Join(matches, "  "));
    return CC_REDISPLAY;
  } catch (const Error&) {
    return CC_ERROR;  // No exception may pass through the library.
  }

  Lakehouse& lakehouse_;
  std::string path_ = HistoryPath();
  std::string prompt_;
  Ending ending_ = Ending::kClosed;
  std::unique_ptr<History, void (*)(History*)> history_;
  std::unique_ptr<EditLine, void (*)(EditLine*)> editor_;
};

// The text up to a line that ends a statement, or a word such as `exit`. Empty once input ends.
std::optional<std::string> ReadEntry(LineEditor& editor, const std::string& name) {
  std::string text;
  while (true) {
    const auto ending =
        editor.Read(text.empty() ? name + "> " : std::string(name.size(), '.') + "> ", text);
    if (ending != LineEditor::Ending::kLine) {
      PrintLine();
      if (ending == LineEditor::Ending::kClosed) return std::nullopt;
      text.clear();
    }
    const sql::Tokens tokens = sql::Tokenize(text);
    if (tokens.empty()) text.clear();
    if (tokens.empty()) continue;
    const bool word = tokens.size() <= 2 &&
                      HasName({"exit", "quit", "q", "help", "tables"}, tokens.back().text) &&
                      (tokens.size() == 1 || tokens[0].Is(".") || tokens[0].Is("\\"));
    if (word) return Lower(tokens.back().text);
    if (tokens.back().Is(";")) return text;
  }
}

}  // namespace

void Prompt(Lakehouse& lakehouse, SqlSession& session,
            const std::function<void(const std::string&)>& run) {
  std::setlocale(LC_CTYPE, "");
  if (MB_CUR_MAX == 1) std::setlocale(LC_CTYPE, "C.UTF-8");
  Context& context = lakehouse.context();
  const Interrupter interrupter(session);
  LineEditor editor(lakehouse);
  context.log.Info("End a statement with a semicolon. `help` says more, and Ctrl-D leaves.");
  while (std::optional<std::string> text = ReadEntry(editor, lakehouse.project().name)) {
    if (*text == "tables") text = "SHOW TABLES;";
    editor.Remember(*text);
    for (const sql::ScriptStatement& statement : sql::SplitScript(*text)) {
      if (HasName({"exit", "quit", "q"}, statement.sql)) return;
      try {
        SameName(statement.sql, "help") ? PrintLine(kHelp) : run(statement.sql);
      } catch (const Error& error) {
        context.cancellation.Check();
        context.log.Report(error);
        break;
      }
    }
  }
  context.cancellation.Check();
}

}  // namespace cupel::cli
