// Numbers and times as people read them. Times are in UTC, as the tables are.
import { report } from "./api";

const formatter = (options: Intl.NumberFormatOptions) =>
  new Intl.NumberFormat("en-US", options).format;

export const count = formatter({ maximumFractionDigits: 0 });
export const compact = formatter({ notation: "compact", maximumSignificantDigits: 3 });
const twoPlaces = formatter({ maximumFractionDigits: 2 });
const threeDigits = formatter({ maximumSignificantDigits: 3 });

export const amount = (value: number) => (Math.abs(value) < 1 ? threeDigits : twoPlaces)(value);
/** A number's text with its thousands marked, and every digit as it is. */
export const exact = (text: string) =>
  text.replace(/^-?\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export const counted = (n: number, noun: string) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);

/** Never rounds some to none, nor most to all. */
export function share(part: number, whole: number): string {
  if (part === 0 || whole === 0) return "0%";
  const percent = (100 * part) / whole;
  if (percent < 0.01) return "<0.01%";
  if (percent > 99.9 && part < whole) return ">99.9%";
  return `${Number(percent.toFixed(percent < 1 ? 2 : 1))}%`;
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 4);
  return `${threeDigits(bytes / 1000 ** power)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export function duration(micros: number): string {
  const seconds = Math.round(micros / 1e6);
  if (micros < 999_500) return `${Math.round(micros / 1000)} ms`;
  if (seconds < 60) return `${(micros / 1e6).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

export const instant = (iso: string) => `${iso.slice(0, 10)} ${iso.slice(11, 16)} UTC`;

/** A report is read at some unknown later time, so it gives the instant. */
export function age(iso: string): string {
  if (report) return instant(iso);
  const minutes = Math.floor((Date.now() - Date.parse(iso)) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  if (minutes < 48 * 60) return `${counted(Math.floor(minutes / 60), "hour")} ago`;
  return `${counted(Math.floor(minutes / (24 * 60)), "day")} ago`;
}

export function money(value: number, currency: string): string {
  const format = /^[A-Z]{3}$/.test(currency)
    ? formatter({ style: "currency", currency })
    : (v: number) => `${v.toFixed(2)} ${currency}`;
  return value > 0 && value < 0.005 ? `<${format(0.01)}` : format(value);
}

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

/** Cuts the middle, as names mostly differ at their ends. */
export function shortened(text: string, length: number): string {
  const letters = [...text];
  if (letters.length <= length) return text;
  const head = Math.floor((length - 1) / 2);
  return `${letters.slice(0, head).join("")}…${letters.slice(head + 1 - length).join("")}`;
}

/** Each text at most `length` long, and told from the others: it keeps where it first differs. */
export function shortenedApart(texts: string[], length: number): string[] {
  const usual = texts.map((text) => shortened(text, length));
  return texts.map((text, i) => {
    const twins = texts.filter((other, j) => other !== text && usual[j] === usual[i]);
    if (twins.length === 0) return usual[i] ?? text;
    const letters = [...text];
    const common = (other: string) => [...other, ""].findIndex((c, at) => c !== letters[at]);
    const differs = Math.min(...twins.map(common));
    const start = Math.max(1, differs - 3);
    return `…${shortened(letters.slice(start).join(""), length - 1)}`;
  });
}

/** The whole text, in lines that end after a dot, a slash, a dash or an underscore if they can. */
export function wrapped(text: string, length: number): string[] {
  const lines: string[] = [];
  const pieces = new RegExp(`[^._/ -]{0,${length - 1}}.`, "gsu");
  for (const piece of text.match(pieces) ?? []) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + piece.length <= length)
      lines.splice(-1, 1, last + piece);
    else lines.push(piece);
  }
  return lines;
}

export const schemaOf = (table: string) => table.slice(0, table.indexOf("."));
export const nameOf = (table: string) => table.slice(table.indexOf(".") + 1);

export const sqlName = (name: string) =>
  /^[a-z_][a-z0-9_]*$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`;
export const tableSql = (table: string) => `${sqlName(schemaOf(table))}.${sqlName(nameOf(table))}`;
