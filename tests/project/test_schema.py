"""The JSON Schema and the loader take the same keys and the same words."""

import copy
import json
import re

import pytest
import yaml
from jsonschema import Draft7Validator
from referencing import Registry, Resource
from support.paths import EXAMPLES, REPOSITORY

SCHEMAS = {path.name: json.loads(path.read_text()) for path in REPOSITORY.glob("schema/*.json")}
DEFINITIONS = SCHEMAS["definitions.json"]["definitions"]
REGISTRY = Registry().with_resources((n, Resource.from_contents(s)) for n, s in SCHEMAS.items())
KINDS = {"streams": "stream", "endpoints": "endpoint", "tests": "test"}

# Between them, these reach every map of keys and every choice of words in the schema.
SAMPLES = [
    (
        "cupel.yml",
        """
        name: test
        engine: duckdb
        trino: {url: "http://127.0.0.1:1"}
        formats: [iceberg]
        alerts: {targets: [{command: "true", "on": [stale]}]}
        cost: {budget: 1}
        maintain: {keep_snapshots: 5}
        lineage: {url: events.jsonl}
        publish:
          - {rest: "http://127.0.0.1:1", sigv4: {service: glue}, tables: [gold.none]}
          - {glue: {endpoint: "http://127.0.0.1:1"}, tables: [gold.none]}
        """,
    ),
    ("cupel.yml", '{name: test, formats: delta, engine: {trino: "http://127.0.0.1:1"}}'),
    (
        "bronze/t.yml",
        """
        from: [{delta: elsewhere}]
        on_republish: append
        on_copy: load
        arrival: modified
        read: {format: csv, decimal: ",", date_order: dmy, nested: typed}
        columns: {at: {not_null: true, then: warn}}
        checks:
          - {row_count_change: {max_decrease: 5%}, then: warn}
          - {freshness: {column: at, max_age: 1d}}
        """,
    ),
    ("bronze/t.yml", 'from: {postgres: "host=127.0.0.1 port=1", table: t}'),
    ("bronze/t.yml", 'from: {kafka: "127.0.0.1:1", topic: t, format: json}'),
    ("bronze/t.yml", "{from: landing, on_remove: keep, snapshot: {as_of: day}}"),
    (
        "silver/t.yml",
        """
        from: bronze.t
        on_unmapped: warn
        write_mode: merge-on-read
        refresh: auto
        lookup: [{table: silver.u, "on": [id]}]
        unique: {key: [id], keep: last, when_absent: keep}
        rules: [{name: r, when: {duckdb: "true"}, then: drop}]
        """,
    ),
    ("gold/t.yml", "{sql: SELECT 1, chart: [{type: bar, aggregate: sum}]}"),
    ("gold/t.yml", "{sql: SELECT 1, write_mode: copy-on-write, refresh: auto}"),
    ("streams/s.yml", "fields: [{name: a, type: string}]"),
    ("endpoints/e.yml", "{sql: SELECT 1, params: [{name: a, type: date}]}"),
    ("tests/t.yml", "{given: {bronze.t: [{a: 1}]}, fates: {silver.t: [kept]}}"),
]


def kind_of(file):
    folder = file.partition("/")[0].removesuffix(".yml")
    return KINDS.get(folder, folder)


def validator(file):
    return Draft7Validator(SCHEMAS[kind_of(file) + ".json"], registry=REGISTRY)


def closed_parts(schema, value, path=()):
    """Each (path, schema) at which `value` meets a fixed set of keys or words."""
    if "$ref" in schema:
        schema = DEFINITIONS[schema["$ref"].rpartition("/")[2]]
    for option in schema.get("anyOf", []) + schema.get("allOf", []):
        yield from closed_parts(option, value, path)
    if "enum" in schema and isinstance(value, str):
        yield path, schema
    if "items" in schema and isinstance(value, list):
        for index, item in enumerate(value):
            yield from closed_parts(schema["items"], item, (*path, index))
    if isinstance(schema.get("additionalProperties"), dict) and isinstance(value, dict):
        for key, item in value.items():
            yield from closed_parts(schema["additionalProperties"], item, (*path, key))
    if isinstance(value, dict) and value and value.keys() <= schema.get("properties", {}).keys():
        yield path, schema
        for key, item in value.items():
            yield from closed_parts(schema["properties"][key], item, (*path, key))


def every_closed_part(schema):
    if isinstance(schema, dict) and ("enum" in schema or "properties" in schema):
        yield schema
    if isinstance(schema, dict | list):
        for child in schema.values() if isinstance(schema, dict) else schema:
            yield from every_closed_part(child)


def spoiled(document, path):
    """A copy with an unknown key in the map at `path`, or an unknown word in its place."""
    holder, key = [copy.deepcopy(document)], 0
    root = holder
    for step in path:
        holder, key = holder[key], step
    holder[key] = holder[key] | {"qqqqqq": 1} if isinstance(holder[key], dict) else "qqqqqq"
    return root[0]


def listed_by_loader(message):
    listed = re.search(
        r'the keys here are (.*)|must be one of (.*), not|must be (".*"), not', message
    )
    assert listed, message
    return set(
        re.findall(r'"(.)"', listed[3]) if listed[3] else (listed[1] or listed[2]).split(", ")
    )


@pytest.mark.parametrize(("file", "text"), SAMPLES, ids=[file for file, _ in SAMPLES])
def test_the_loader_lists_what_the_schema_allows(project, file, text):
    document = yaml.safe_load(text)
    validator(file).validate(document)
    command = "test" if file.startswith("tests/") else "ledger"
    project.write("bronze/t.yml", "from: landing").write("silver/t.yml", "from: t")
    project.write(file, document).cupel(command)
    for path, schema in closed_parts(DEFINITIONS[kind_of(file)], document):
        wrong = spoiled(document, path)
        assert not validator(file).is_valid(wrong), path
        message = project.write(file, wrong).cupel(command, code=2).stderr
        allowed = set(schema.get("enum") or schema["properties"])
        if allowed == {"iceberg", "delta"} and "properties" in schema:
            allowed |= {"postgres", "kafka"}  # A source of no known kind may be of any.
        assert listed_by_loader(message) == allowed, path


def test_the_samples_reach_the_whole_schema():
    reached = {
        id(schema)
        for file, text in SAMPLES
        for _, schema in closed_parts(DEFINITIONS[kind_of(file)], yaml.safe_load(text))
    }
    assert [part for part in every_closed_part(DEFINITIONS) if id(part) not in reached] == []


def test_the_schema_is_one():
    for schema in SCHEMAS.values():
        Draft7Validator.check_schema(schema)


def test_the_examples_fit_the_schema():
    class Yaml12(yaml.SafeLoader):
        """As editors read YAML: `on` is a word."""

    Yaml12.add_constructor(
        "tag:yaml.org,2002:bool",
        lambda _, node: {"true": True, "false": False}.get(node.value, node.value),
    )
    patterns = ["cupel", "bronze/*", "silver/**/*", "gold/*", "streams/*", "endpoints/*", "tests/*"]
    paths = [path for pattern in patterns for path in EXAMPLES.glob(f"*/{pattern}.yml")]
    assert len(paths) > 10
    for path in paths:
        file = "/".join(path.relative_to(EXAMPLES).parts[1:])
        validator(file).validate(yaml.load(path.read_text(), Yaml12))


def test_the_manual_names_every_key_and_word():
    manual = " ".join(
        re.findall("`([^`]+)`", (REPOSITORY / "docs/project.md").read_text().replace("```", ""))
    )
    pages = ("pages", "sources", "publishing", "operations")
    linked = "".join((REPOSITORY / f"docs/{page}.md").read_text() for page in pages)
    for part in every_closed_part(DEFINITIONS):
        for word in part.get("enum") or part["properties"]:
            assert word in manual or f"`{word}`" in linked, word
