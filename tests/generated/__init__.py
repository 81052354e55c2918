"""Seeded projects and histories, compared after every step with plain DuckDB.

data         the bronze tables, and the rows and files that land in them
expressions  typed columns, and expressions over them
joins        FROM clauses
queries      whole queries
shapes       queries of the shapes that must not rebuild
models       the silver and gold tables of a project
shared_sql   the same models, written with views and macros
snapshots    a bronze table of snapshots, and what a model of them should hold
oracle       what each model should hold, by plain DuckDB over the landed files
promises     which models must not rebuild, and what excuses them
stored       what each model does hold, by its Delta log
history      the steps that a project goes through, and the comparison after each
branches     the same, with environments that are forked, edited, promoted and dropped
"""
