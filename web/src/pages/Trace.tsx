// One caught row, from its source file to the rules that it broke.
import { useLayoutEffect, useRef } from "preact/hooks";
import { address, runPage } from "../address";
import { report, useData } from "../api";
import { count, size } from "../format";
import { TableLink } from "../parts/basics";
import { Cell } from "../parts/tables";
import type { Caught, Grid, Load, Rule } from "../types";

const OURS = [
  "_source_file",
  "_ingested_at",
  "_load_id",
  "_row",
  "_reasons",
  "dq_passed",
  "dq_flags",
];
export const isOurs = (column: string) => OURS.includes(column);

export const isSuspect = (caught: Caught, rules: string[], column: string) =>
  caught.suspects.some((each) => each.column === column && rules.includes(each.rule));

const valueAt = (grid: Grid, row: number, column: string) =>
  grid.rows[row]?.[grid.columns.findIndex(({ name }) => name === column)] ?? null;

export function reasonsOf(grid: Grid, row: number): string[] {
  const reasons = valueAt(grid, row, "_reasons");
  return reasons ? JSON.parse(reasons) : (valueAt(grid, row, "dq_flags")?.split("|") ?? []);
}

function Line({ load, row }: { load: Load; row: string }) {
  const asked = useData<{ line: number | null }>(
    address(["tables", load.table, "line"], { load: load.id, row }),
  );
  if (!asked.data && !asked.problem) return <span aria-busy="true" />;
  return asked.data?.line ? <strong>Line {count(asked.data.line)} · </strong> : null;
}

function Origin({ caught, row }: { caught: Caught; row: number }) {
  const value = (column: string) => valueAt(caught.grid, row, column);
  const load = caught.loads.find(({ id }) => String(id) === value("_load_id"));
  const place = value("_row");
  if (place === null) {
    return (
      <li class="other">
        <h3>Made by the table's own SQL</h3>
        <p>No one source row lies behind it.</p>
      </li>
    );
  }
  return (
    <>
      <li class="other">
        <h3>{value("_source_file") ?? load?.source ?? `Load ${value("_load_id")}`}</h3>
        <p>
          {load && !report && <Line load={load} row={place} />}
          Row {count(Number(place) + 1)}
          {load && ` of ${count(load.rows)} · ${size(load.bytes)}`} · <code>_row = {place}</code>
          {value("_item") !== null && <code> _item = {value("_item")}</code>}
        </p>
        {load?.sha256 && <p title={load.sha256}>SHA-256 {load.sha256.slice(0, 16)}…</p>}
      </li>
      {load && (
        <li class="bronze">
          <h3>Landed in {load.table}</h3>
          <p>
            As load {load.id}, by <a href={runPage(load.run)}>run {load.run}</a>
          </p>
        </li>
      )}
    </>
  );
}

export function Trace(props: { caught: Caught; row: number; rules: Rule[]; onClose: () => void }) {
  const { caught, row } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const reasons = reasonsOf(caught.grid, row);
  const broken = props.rules.filter(({ name }) => reasons.includes(name));
  return (
    <dialog ref={dialog} class="trace" aria-label="Trace of a row" onClose={props.onClose}>
      <header>
        <h2>Where this row came from</h2>
        <button type="button" class="small" onClick={() => dialog.current?.close()}>
          Close
        </button>
      </header>
      <ol class="journey">
        <Origin caught={caught} row={row} />
        <li class="quarantined">
          <h3>Caught by {reasons.join(", ")}</h3>
          {broken.map(
            ({ name, when }) =>
              when && (
                <p key={name}>
                  <code>{when}</code>
                </p>
              ),
          )}
          <p>
            It is in <TableLink table={caught.table} />
          </p>
        </li>
        {caught.resolved[row] && (
          <li class="other">
            <h3>Resolved</h3>
            <p>A later row with the same key has been kept.</p>
          </li>
        )}
      </ol>
      <dl class="values">
        {caught.grid.columns.map(
          ({ name }, at) =>
            !isOurs(name) && (
              <div key={name} class={isSuspect(caught, reasons, name) ? "marked" : ""}>
                <dt>{name}</dt>
                <dd>
                  <Cell text={caught.grid.rows[row]?.[at]} />
                </dd>
              </div>
            ),
        )}
      </dl>
    </dialog>
  );
}
