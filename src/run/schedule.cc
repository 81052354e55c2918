#include "run/schedule.h"

#include <algorithm>
#include <condition_variable>
#include <set>

#include "base/parallel.h"

namespace cupel {

ScheduleEnd RunSideBySide(const std::vector<std::vector<size_t>>& needs, int lanes,
                          const std::function<void(size_t, size_t, Turn&)>& work) {
  std::set<size_t> ready;
  std::vector<size_t> unmet(needs.size());
  std::vector<std::vector<size_t>> needed_by(needs.size());
  for (size_t job = 0; job < needs.size(); ++job) {
    unmet[job] = needs[job].size();
    for (const size_t need : needs[job]) needed_by[need].push_back(job);
    if (needs[job].empty()) ready.insert(job);
  }
  ScheduleEnd end{.finished = needs.size()};
  Turns turns;
  std::set<size_t> busy;
  std::condition_variable changed;
  // After a failure the jobs before it still run, since one of them may fail too.
  const auto has_job = [&] { return !ready.empty() && *ready.begin() < end.finished; };
  ParallelFor(std::min<size_t>(lanes, needs.size()), lanes, [&](size_t /*thread*/) {
    std::unique_lock lock(turns.turn);
    while (true) {
      changed.wait(lock, [&] { return has_job() || busy.empty(); });
      if (!has_job()) return;
      const size_t job = ready.extract(ready.begin()).value();
      size_t lane = 0;
      while (!busy.insert(lane).second) ++lane;
      try {
        Turn turn(turns);
        work(job, lane, turn);
        for (const size_t next : needed_by[job]) {
          if (--unmet[next] == 0) ready.insert(next);
        }
      } catch (...) {
        if (job < end.finished) end = {job, std::current_exception()};
      }
      busy.erase(lane);
      changed.notify_all();
    }
  });
  return end;
}

}  // namespace cupel
