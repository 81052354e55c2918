"""Seeded projects and histories, compared after every step with plain DuckDB.

data         the bronze tables, and the rows and files that land in them
expressions  typed columns, and expressions over them
joins        FROM clauses
queries      whole queries
models       the silver and gold tables of a project
oracle       what each model should hold, by plain DuckDB over the landed files
stored       what each model does hold, by its Delta log
history      the steps that a project goes through, and the comparison after each
"""
