// Query results as files.
import type { Grid } from "./types";

// A spreadsheet would run text that starts like a formula. An apostrophe keeps it text.
function csvCell(text: string | null, numeric: boolean): string {
  if (text === null) return "";
  const safe = !numeric && /^[=+\-@\t\r]/.test(text) ? `'${text}` : text;
  return safe === "" || /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function csv({ columns, rows }: Grid): string {
  const header = columns.map((column) => csvCell(column.name, false));
  const lines = rows.map((row) => columns.map((c, i) => csvCell(row[i] ?? null, c.numeric)));
  return `\uFEFF${[header, ...lines].map((line) => `${line.join(",")}\r\n`).join("")}`;
}

// Numbers are copied as text, so that a long decimal keeps every digit.
function jsonCell(text: string | null, column: Grid["columns"][number]): string {
  const bare = column.numeric ? /^-?\d/.test(text ?? "") : column.type === "BOOLEAN";
  return bare && text !== null ? text : JSON.stringify(text);
}

function json({ columns, rows }: Grid): string {
  const objects = rows.map((row) =>
    columns.map((c, i) => `${JSON.stringify(c.name)}: ${jsonCell(row[i] ?? null, c)}`).join(", "),
  );
  return `[${objects.map((members) => `\n{${members}}`).join(",")}\n]\n`;
}

export type FileKind = "csv" | "json";

export function download(grid: Grid, kind: FileKind) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([kind === "csv" ? csv(grid) : json(grid)]));
  link.download = `result.${kind}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
