// What is wrong with tables, in the same words and colours wherever they are shown.
import { runPage } from "../address";
import { type Loading, useData } from "../api";
import type { Fault, Health, TableSummary } from "../types";
import { Pill, Prose, TableLink, type Tone } from "./basics";

// A data file can go missing without any run.
const EVERY = 15_000;

const KINDS: Record<string, [string, Tone]> = {
  run_failed: ["Run failed", "bad"],
  damaged: ["Damaged", "bad"],
  set_aside: ["File set aside", "warn"],
  check: ["Check fails", "warn"],
  quarantine: ["Much quarantined", "warn"],
  unmapped: ["New column", "warn"],
  warning: ["Warning", "warn"],
  stale: ["No new data", "warn"],
  behind: ["Stale", "warn"],
  budget: ["Over budget", "warn"],
};
export const kindOf = (kind: string): [string, Tone] => KINDS[kind] ?? [kind, "warn"];

export const useHealth = () => useData<Health>("health", EVERY);

export const faultsOf = (health: Loading<Health>, table: string) =>
  health.data?.faults.filter((fault) => fault.table === table) ?? [];

export function KindPill({ kind }: { kind: string }) {
  const [label, tone] = kindOf(kind);
  return <Pill tone={tone}>{label}</Pill>;
}

export function HealthPill({ table, health }: { table: TableSummary; health: Loading<Health> }) {
  if (health.problem) return <Pill tone="plain">Unknown</Pill>;
  if (!health.data) return <span aria-busy="true" />;
  const [worst] = faultsOf(health, table.name);
  if (worst) {
    return (
      <span title={worst.message.replaceAll("`", "")}>
        <KindPill kind={worst.kind} />
      </span>
    );
  }
  if (!table.managed) return <Pill tone="plain">Outside the pipeline</Pill>;
  return table.updated_at ? <Pill tone="good">Healthy</Pill> : <Pill tone="plain">Not built</Pill>;
}

function FaultNotice({ fault: { kind, message, run, cause } }: { fault: Fault }) {
  const [label, tone] = kindOf(kind);
  return (
    <p class={`notice fault ${tone}`}>
      <strong>{label}</strong>
      <span>
        <Prose text={message || "Reading why needs more grants."} />
      </span>
      {cause ? <TableLink table={cause} /> : run > 0 && <a href={runPage(run)}>Run {run}</a>}
    </p>
  );
}

export function Faults({ table, health }: { table: string; health: Loading<Health> }) {
  if (!health.data && !health.problem) return <span hidden aria-busy="true" />;
  return (
    <>
      {faultsOf(health, table).map((fault) => (
        <FaultNotice key={fault.kind + fault.message} fault={fault} />
      ))}
    </>
  );
}
