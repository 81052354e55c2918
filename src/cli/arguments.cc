#include "cli/arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "base/text.h"

namespace cupel::cli {
namespace {

using Kind = Option::Kind;

void AddOption(CLI::App& app, const Option& option, Arguments& arguments) {
  const auto keep = [&arguments, name = option.name](const std::vector<std::string>& values) {
    arguments.given[name] = values;
  };
  if (option.kind == Kind::kFlag) {
    app.add_flag_callback(option.name, [keep] { keep({}); }, option.help);
    return;
  }
  const bool named = option.name.starts_with('-');
  CLI::Option* added = app.add_option(
      option.name,
      [keep](const CLI::results_t& values) {
        keep(values);
        return true;
      },
      option.help);
  added->type_name(option.value_name)->required(option.required);
  if (named) {
    added->multi_option_policy(option.kind == Kind::kValues ? CLI::MultiOptionPolicy::TakeAll
                                                            : CLI::MultiOptionPolicy::TakeLast);
  } else if (option.kind == Kind::kValues) {
    added->expected(1, CLI::detail::expected_max_vector_size)->allow_extra_args();
  }
  if (!option.choices.empty()) added->check(CLI::IsMember(option.choices));
}

std::string Footer(const Command& command) {
  std::string text = "Examples:\n";
  for (const std::string& example : command.examples) text += "  " + example + "\n";
  return text + "\nIt also takes the options of cupel --help.";
}

void AddCommands(CLI::App& parent, const std::vector<Command>& commands, Arguments& arguments) {
  parent.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App* app = parent.add_subcommand(command.name, command.summary);
    app->fallthrough()->footer(Footer(command));
    app->preparse_callback([&arguments, &command](size_t) { arguments.command = &command; });
    for (const Option& option : command.options) AddOption(*app, option, arguments);
    AddCommands(*app, command.subcommands, arguments);
  }
}

// The commands and options that could have been meant.
std::vector<std::string> KnownWords(const std::vector<Command>& commands, const Command* chosen) {
  std::vector<std::string> words;
  for (const Option& option : CommonOptions()) words.push_back(option.name);
  for (const Command& each : chosen != nullptr ? chosen->subcommands : commands) {
    words.push_back(each.name);
  }
  if (chosen == nullptr) return words;
  for (const Option& option : chosen->options) words.push_back(option.name);
  return words;
}

// SQL may open with a comment, which is no option: options have no spaces in their names.
std::vector<std::string> ReversedWords(int argc, const char* const* argv) {
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    const std::string word = argv[i];
    const bool is_text = word.starts_with("--") && word.find_first_of(" \n") < word.find('=');
    words.push_back(is_text ? " " + word : word);
  }
  return words;
}

}  // namespace

std::vector<Option> CommonOptions() {
  return {
      {"-C", "The project's folder; the current one by default", Kind::kValue, "DIR"},
      {"--var", "Sets a variable of the project", Kind::kValues, "NAME=VALUE"},
      {"--env", "The environment; CUPEL_ENVIRONMENT or else prod by default", Kind::kValue, "NAME"},
      {"--threads", "Threads to use; every core by default", Kind::kValue, "N"},
      {"--memory", "Memory to stay within, such as 2GB", Kind::kValue, "SIZE"},
      {"--json", "Prints the result as JSON"},
      {"--verbose", "Also logs the SQL that Cupel runs"},
      {"--log-format", "How messages are written", Kind::kValue, "FORMAT", {"text", "json"}},
      {"--version", "Prints the versions of Cupel, its engine and its formats"},
  };
}

Arguments ParseArguments(const std::vector<Command>& commands, int argc, const char* const* argv) {
  Arguments arguments;
  CLI::App app(
      "Cupel takes files and events through bronze, silver and gold, into tables that are "
      "Iceberg and Delta at once.",
      "cupel");
  app.get_formatter()->enable_footer_formatting(false);
  app.footer("Start with:\n  cupel demo\n  cupel init shop --from 'exports/*.csv'");
  for (const Option& option : CommonOptions()) AddOption(app, option, arguments);
  AddCommands(app, commands, arguments);
  const auto see_help = [&] {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    return fmt::format("see cupel {}--help", chosen.empty() ? "" : chosen[0]->get_name() + " ");
  };
  try {
    app.parse(ReversedWords(argc, argv));
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::ExtrasError&) {
    const std::vector<std::string> extras = app.remaining(true);
    const std::string word = extras.empty() ? "" : extras.front();
    const std::string guess = DidYouMean(word, KnownWords(commands, arguments.command));
    throw Error(ErrorKind::kUsage, fmt::format("\"{}\" is not a command or an option here", word),
                guess.empty() ? see_help() : guess);
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorKind::kUsage, error.what(), see_help());
  }
  if (arguments.given.contains("--version")) return {.given = arguments.given};
  if (arguments.command == nullptr) return {.text = app.help()};
  if (!arguments.command->run) {
    throw Error(ErrorKind::kUsage, fmt::format("{} needs a subcommand", arguments.command->name),
                see_help());
  }
  return arguments;
}

}  // namespace cupel::cli
