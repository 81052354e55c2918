// Tables of figures, and of a query's rows.
import type { ComponentChildren } from "preact";
import type { Grid } from "../types";

/** What is wider than the page scrolls inside this, by keyboard too. */
export function Scroller({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys scroll what has the focus.
    <section class="scroller" aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}

export interface ListColumn<T> {
  head: string;
  cell: (item: T) => ComponentChildren;
  /** Classes: `number` sets it to the right, and `wide` hides it on a phone. */
  kind?: string;
}

export function List<T>(props: { label: string; items: T[]; columns: ListColumn<T>[] }) {
  return (
    <Scroller label={props.label}>
      <table>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <th key={column.head} scope="col" class={column.kind}>
                {column.head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {props.items.map((item, i) => (
            <tr key={i}>
              {props.columns.map((column) => (
                <td key={column.head} class={column.kind}>
                  {column.cell(item)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Cell({ text }: { text: string | null | undefined }) {
  return text === null || text === undefined ? <span class="null">NULL</span> : text;
}

const LONG_CELL = 40;

interface RowsProps {
  label: string;
  grid: Grid;
  /** A column of the page's own, before the grid's. */
  lead?: { head: string; cell: (row: number) => ComponentChildren };
  /** The columns to show, in order; all by default. */
  order?: number[];
  marked?: (column: string) => boolean;
}

export function Rows({ label, grid, lead, order, marked }: RowsProps) {
  const shown = (order ?? [...grid.columns.keys()]).flatMap((at) => {
    const column = grid.columns[at];
    if (!column) return [];
    const kind = `${column.numeric ? "number" : ""} ${marked?.(column.name) ? "marked" : ""}`;
    return [{ ...column, at, kind }];
  });
  return (
    <Scroller label={label}>
      <table class="rows">
        <thead>
          <tr>
            {lead && <th scope="col">{lead.head}</th>}
            {shown.map(({ at, kind, name, type }) => (
              <th key={at} scope="col" class={kind}>
                {name}
                <small>{type.toLowerCase()}</small>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {grid.rows.map((row, i) => (
            <tr key={i}>
              {lead && <td class="lead">{lead.cell(i)}</td>}
              {shown.map(({ at, kind }) => (
                <td
                  key={at}
                  class={kind}
                  title={(row[at]?.length ?? 0) > LONG_CELL ? (row[at] ?? "") : undefined}
                >
                  <Cell text={row[at]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}
