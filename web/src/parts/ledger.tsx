// The fates of rows, always in the same order and colours.
import { count, share } from "../format";
import type { Bar, Ledger, Rule } from "../types";
import type { ListColumn } from "./tables";

export const FATES = [
  { key: "kept", label: "Kept" },
  { key: "quarantined", label: "Quarantined" },
  { key: "duplicates", label: "Duplicates" },
  { key: "dropped", label: "Dropped" },
  { key: "superseded", label: "Superseded" },
] as const;

export function FateBar({ ledger }: { ledger: Ledger }) {
  const fates = FATES.filter(({ key }) => ledger[key] > 0);
  const label = fates.map(({ key }) => `${count(ledger[key])} ${key}`).join(", ");
  return (
    <span class="fate-bar" role="img" aria-label={label || "no rows"} title={label}>
      {fates.map(({ key }) => (
        <i key={key} class={key} style={{ flexGrow: ledger[key] }} />
      ))}
    </span>
  );
}

/** The ledger's equation: the rows in are the sum of the fates. */
export function Balance({ ledger }: { ledger: Ledger }) {
  return (
    <div class="balance">
      <FateBar ledger={ledger} />
      <dl>
        <div>
          <dt>Rows in</dt>
          <dd>{count(ledger.rows_in)}</dd>
        </div>
        {FATES.map(({ key, label }) => (
          <div key={key} class={key}>
            <dt class="keyed">{label}</dt>
            <dd>
              {count(ledger[key])} <small>{share(ledger[key], ledger.rows_in)}</small>
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

export const countOrDash = (n: number | null | undefined) =>
  typeof n === "number" && n !== 0 ? count(n) : <span class="none">{n === 0 ? "0" : "–"}</span>;

export const LEDGER_COLUMNS: ListColumn<{ ledger: Ledger | null }>[] = [
  { key: "rows_in", label: "Rows in" } as const,
  ...FATES,
].map(({ key, label }) => ({
  head: label,
  kind: "number",
  cell: ({ ledger }) => countOrDash(ledger?.[key]),
}));

/** Dropped rows are not stored, and fixed ones bear no mark. */
export const leavesRows = (rule: Rule) => rule.outcome === "quarantine" || rule.outcome === "flag";

/** Rules do not see superseded rows, so a rule's share is of the others. */
export const shareOfRule = (rows: number, ledger: Ledger) =>
  share(rows, ledger.rows_in - ledger.superseded);

export const runsOf = ({ first, last }: Pick<Bar, "first" | "last">) =>
  first === last ? `run ${last}` : `runs ${first} to ${last}`;

/** The filter of Caught rows for a bar. */
export const filterOf = ({ first, last }: Bar) => ({
  first: first === last ? undefined : first,
  run: last,
});

export const rowsOfRule = (ledger: Ledger, rule: string) =>
  ledger.rules.find(({ name }) => name === rule)?.rows ?? 0;
