#include <fmt/format.h>

#include "base/lists.h"
#include "base/text.h"
#include "cli/arguments.h"
#include "cli/print.h"

namespace cupel::cli {
namespace {

void AddWords(const std::vector<Option>& options, std::vector<std::string>& words) {
  for (const Option& option : options) {
    if (option.name.starts_with('-')) {
      words.push_back(option.name);
    } else {
      Append(words, option.choices);
    }
  }
}

std::vector<std::string> WordsAfter(const Command& command) {
  std::vector<std::string> words;
  AddWords(command.options, words);
  for (const Command& subcommand : command.subcommands) {
    words.push_back(subcommand.name);
    AddWords(subcommand.options, words);
  }
  return words;
}

std::string BashScript(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  std::vector<std::string> common = {"--help"};
  AddWords(CommonOptions(), common);
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    cases += fmt::format("      {}) words='{}'; break ;;\n", command.name,
                         Join(WordsAfter(command), " "));
  }
  return fmt::format(R"sh(_cupel() {{
  local word words='{}'
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
    case $word in
{}    esac
  done
  COMPREPLY=($(compgen -W "$words {}" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _cupel cupel
)sh",
                     Join(names, " "), cases, Join(common, " "));
}

std::string FishScript(const std::vector<Command>& commands) {
  std::string script;
  for (const Command& command : commands) {
    script += fmt::format("complete -c cupel -f -n __fish_use_subcommand -a {} -d '{}'\n",
                          command.name, ReplaceAll(command.summary, "'", "\\'"));
    std::vector<std::string> words = WordsAfter(command);
    AddWords(CommonOptions(), words);
    script += fmt::format("complete -c cupel -n '__fish_seen_subcommand_from {}' -a '{}'\n",
                          command.name, Join(words, " "));
  }
  return script;
}

}  // namespace

Command CompletionCommand() {
  return {
      .name = "completion",
      .summary = "Prints the script that completes commands in a shell",
      .examples = {"source <(cupel completion bash)", "cupel completion fish | source"},
      .options = {{"SHELL", "The shell", Option::Kind::kValue, "", {"bash", "zsh", "fish"}, true}},
      .run =
          [](Invocation& invocation) {
            const std::optional<std::string> shell = invocation.Value("SHELL");
            if (shell == "zsh") PrintLine("autoload -U +X bashcompinit && bashcompinit");
            Print(shell == "fish" ? FishScript(AllCommands()) : BashScript(AllCommands()));
            return 0;
          },
  };
}

}  // namespace cupel::cli
