// cupel._native: the public C++ API, as it is. The package beside this file makes it Python's.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "cupel/arrow.h"
#include "cupel/cupel.h"

namespace {

namespace api = cupel::api;
namespace nb = nanobind;

constexpr const char* kStreamCapsule = "arrow_array_stream";

// What a signal's handler raised on this thread, while Cupel was at work.
thread_local PyObject* raised = nullptr;

// Only Python's main thread runs handlers. Another must not even wait for the GIL, which whoever
// waits for it may hold.
bool Interrupted(uint64_t main_thread) {
  if (PyThread_get_thread_ident() != main_thread) return false;
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0) return false;
  Py_XDECREF(std::exchange(raised, PyErr_GetRaisedException()));
  return true;
}

void Reraise() {
  if (raised == nullptr) return;
  PyErr_SetRaisedException(std::exchange(raised, nullptr));
  throw nb::python_error();
}

// Does `work` without the GIL.
auto Released(const auto& work) {
  Py_XDECREF(std::exchange(raised, nullptr));
  std::optional<decltype(work())> result;
  try {
    const nb::gil_scoped_release released;
    result.emplace(work());
  } catch (const api::Error&) {
    Reraise();
    throw;
  }
  Reraise();
  return *std::move(result);
}

void Translate(const std::exception_ptr& failure, void* /*payload*/) {
  try {
    std::rethrow_exception(failure);
  } catch (const api::Error& error) {
    const nb::object make = nb::module_::import_("cupel._errors").attr("of_kind");
    const nb::object made = make(static_cast<int>(error.kind()), nb::bytes(error.what()),
                                 nb::bytes(error.hint().c_str()));
    PyErr_SetObject(made.type().ptr(), made.ptr());
  }
}

nb::list RowsOf(const api::Result& result) {
  nb::list rows;
  for (const api::Row& row : result.rows) {
    nb::list values;
    for (size_t i = 0; i < row.size(); ++i) {
      const auto* bytes =
          result.columns[i].type == "BLOB" ? std::get_if<std::string>(&row[i]) : nullptr;
      values.append(bytes != nullptr ? nb::bytes(bytes->data(), bytes->size()) : nb::cast(row[i]));
    }
    rows.append(values);
  }
  return rows;
}

nb::capsule Export(const api::Query& query) {
  auto stream = std::make_unique<ArrowArrayStream>();
  Released([&] { return query.Export(stream.get()), true; });
  return {stream.release(), kStreamCapsule, [](void* pointer) noexcept {
            const std::unique_ptr<ArrowArrayStream> owned(static_cast<ArrowArrayStream*>(pointer));
            if (owned->release != nullptr) owned->release(owned.get());
          }};
}

void BindRecords(nb::module_& module) {
  nb::class_<api::Ledger>(module, "Ledger")
      .def_ro("rows_in", &api::Ledger::rows_in)
      .def_ro("kept", &api::Ledger::kept)
      .def_ro("quarantined", &api::Ledger::quarantined)
      .def_ro("dropped", &api::Ledger::dropped)
      .def_ro("duplicates", &api::Ledger::duplicates)
      .def_ro("superseded", &api::Ledger::superseded)
      .def_ro("rules", &api::Ledger::rules);
  nb::class_<api::RunResult>(module, "RunResult")
      .def_ro("run", &api::RunResult::run)
      .def_ro("ledgers", &api::RunResult::ledgers)
      .def_ro("set_aside", &api::RunResult::set_aside);
  nb::class_<api::Effect>(module, "Effect")
      .def_ro("rows_before", &api::Effect::rows_before)
      .def_ro("rows_after", &api::Effect::rows_after)
      .def_ro("rows_added", &api::Effect::rows_added)
      .def_ro("rows_removed", &api::Effect::rows_removed)
      .def_ro("columns_added", &api::Effect::columns_added)
      .def_ro("columns_removed", &api::Effect::columns_removed)
      .def_ro("ledger", &api::Effect::ledger);
  nb::class_<api::Finding>(module, "Finding")
      .def_ro("table", &api::Finding::table)
      .def_ro("check", &api::Finding::check)
      .def_ro("file", &api::Finding::file)
      .def_ro("problem", &api::Finding::problem)
      .def_ro("remedy", &api::Finding::remedy);
  nb::class_<api::Verification>(module, "Verification")
      .def_ro("passed", &api::Verification::passed)
      .def_ro("failures", &api::Verification::failures)
      .def_ro("notes", &api::Verification::notes);
  nb::class_<api::Column>(module, "Column")
      .def_ro("name", &api::Column::name)
      .def_ro("type", &api::Column::type);
  nb::class_<api::Result>(module, "Summary")
      .def_ro("columns", &api::Result::columns)
      .def_ro("rows_inserted", &api::Result::rows_inserted)
      .def_ro("rows_updated", &api::Result::rows_updated)
      .def_ro("rows_deleted", &api::Result::rows_deleted);
}

void BindQuery(nb::module_& module) {
  nb::class_<api::Query>(module, "Query")
      .def("summary", &api::Query::summary, nb::rv_policy::copy)
      .def("fetch",
           [](const api::Query& query, int64_t most) {
             return RowsOf(Released([&] { return query.Fetch(most); }));
           })
      .def("export", Export)
      .def("check_export", [](const api::Query& query) {
        Reraise();
        query.CheckExport();
      });
}

using Texts = std::vector<std::string>;

api::Lakehouse Open(const std::string& folder, const std::map<std::string, std::string>& vars,
                    const std::string& environment, int threads, int64_t memory_bytes,
                    uint64_t main_thread) {
  return Released([&] {
    return api::Lakehouse(folder,
                          {.vars = vars,
                           .threads = threads,
                           .memory_bytes = memory_bytes,
                           .environment = environment,
                           .interrupted = [main_thread] { return Interrupted(main_thread); }});
  });
}

api::Query Prepare(
    const api::Lakehouse& lake, const std::string& sql,
    const std::map<std::string, std::pair<std::optional<std::string>, std::string>>& given) {
  api::Arguments arguments;
  for (const auto& [name, each] : given) {
    arguments[name] = {each.first ? api::Value(*each.first) : api::Value(), each.second};
  }
  return Released([&] { return lake.Prepare(sql, arguments); });
}

api::Result Write(const api::Lakehouse& lake, const std::string& table, const nb::capsule& rows,
                  int mode, const Texts& on) {
  auto* stream = static_cast<ArrowArrayStream*>(rows.data(kStreamCapsule));
  return Released([&] { return lake.Write(table, stream, static_cast<api::WriteMode>(mode), on); });
}

void BindLakehouse(nb::module_& module) {
  using Lake = const api::Lakehouse&;
  nb::class_<api::Lakehouse>(module, "Lakehouse")
      .def("prepare", Prepare)
      .def("write", Write)
      .def("tables", [](Lake lake) { return Released([&] { return lake.Tables(); }); })
      .def("run", [](Lake lake, const Texts& tables,
                     bool full) { return Released([&] { return lake.Run({tables, full}); }); })
      .def("plan", [](Lake lake, const Texts& tables,
                      bool full) { return Released([&] { return lake.Plan({tables, full}); }); })
      .def(
          "ledgers",
          [](Lake lake, std::optional<int64_t> run) {
            return Released([&] { return lake.Ledgers(run); });
          },
          nb::arg("run").none())
      .def("verify",
           [](Lake lake, bool deep) { return Released([&] { return lake.Verify(deep); }); });
  module.def("open", Open);
}

}  // namespace

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);
  nb::register_exception_translator(Translate);
  module.attr("version") = CUPEL_VERSION;
  BindRecords(module);
  BindQuery(module);
  BindLakehouse(module);
}
