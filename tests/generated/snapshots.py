"""A bronze table of snapshots, and the fates of their rows, followed key by key in Python."""

from collections import defaultdict

# A file's number gives one of five days, so snapshots come in any order, some in several files.
DAY = r"DATE '2026-01-01' + regexp_extract({}, '(\d+)\.parquet$', 1)::INTEGER * 3 % 5"
AS_OF = DAY.format("_source_file")


def random_key(random):
    unique = {"key": random.choice([["k"], ["k"], ["id"], ["k", "s"]]), "keep": "last"}
    if random.random() < 0.75:
        unique["when_absent"] = "delete"
    if random.random() < 0.65:
        unique["history"] = True
        if random.random() < 0.7:
            unique["track"] = random.choice([["s"], ["v"], ["k"], ["s", "t"]])
    return unique


def standing_rows(rows, unique):
    """The rows that are kept, as (arrival, valid from, valid to).

    `rows` are (day, arrival, ruling, key, tracked values), in the order of arrival.
    """
    passed, seen = defaultdict(dict), defaultdict(set)
    for day, arrival, ruling, key, tracked in rows:
        if ruling is None:
            passed[day][key] = arrival, tracked
        if ruling in (None, "quarantined"):
            seen[day].add(key)
    ended, current = [], {}
    for day in sorted(passed):
        if "when_absent" in unique:
            for key in current.keys() - seen[day]:
                ended.append((*current.pop(key)[:2], day))
        for key, (arrival, tracked) in passed[day].items():
            if key in current and "history" in unique:
                if current[key][2] == tracked:
                    continue
                ended.append((*current[key][:2], day))
            current[key] = arrival, day, tracked
    standing = [(arrival, day, None) for arrival, day, _ in current.values()]
    return standing + ended if "history" in unique else standing
