// The small parts that every page is made of.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { tablePage } from "../address";
import type { Loading } from "../api";
import { age, capitalised, instant, schemaOf } from "../format";
import type { Problem } from "../types";

interface Parent {
  children?: ComponentChildren;
}

export function Mark() {
  return (
    <svg class="mark" viewBox="0 0 32 32" aria-hidden="true">
      <circle cx="16" cy="11.5" r="5.5" fill="var(--gold)" />
      <path d="M2 13h5c1.5 4.5 4.5 6.5 9 6.5s7.5-2 9-6.5h5l-4.5 14h-19z" fill="var(--silver)" />
    </svg>
  );
}

interface HeadingProps extends Parent {
  title: string;
  above?: ComponentChildren;
  below?: ComponentChildren;
}

/** Also names the browser's tab. Its children stand at the right. */
export function Heading({ title, above, below, children }: HeadingProps) {
  useEffect(() => {
    document.title = `${title} · Cupel`;
  }, [title]);
  return (
    <div class="heading">
      <div>
        {above && <p class="crumbs">{above}</p>}
        <h1>
          <Name text={title} />
        </h1>
        {below && <p class="lede">{below}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </div>
  );
}

interface CardProps extends Parent {
  title?: ComponentChildren;
  note?: ComponentChildren;
  action?: ComponentChildren;
  /** The content reaches the edges, as a table does. */
  flush?: boolean;
}

export function Card({ title, note, action, flush, children }: CardProps) {
  return (
    <section class={flush ? "card flush" : "card"}>
      {title && (
        <header>
          <div>
            <h2>{title}</h2>
            {note && <p class="note">{note}</p>}
          </div>
          {action}
        </header>
      )}
      {children}
    </section>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Text in which `this` is code, as in Cupel's messages. */
export function Prose({ text }: { text: string }) {
  return (
    <>{text.split(/`([^`\n]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>
  );
}

export function Failure({ problem }: { problem: Problem }) {
  return (
    <div class="notice bad" role="alert">
      <strong>
        <Prose text={problem.message.replace(/^[a-z]+ /, capitalised)} />
      </strong>
      {problem.hint && (
        <p>
          <Prose text={problem.hint} />
        </p>
      )}
    </div>
  );
}

interface LoadedProps<T> {
  from: Loading<T>;
  children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ from, children }: LoadedProps<T>) {
  if (from.problem) return <Failure problem={from.problem} />;
  if (!from.data)
    return <div class="loading" role="status" aria-label="Loading" aria-busy="true" />;
  return <>{children(from.data)}</>;
}

export type Tone = "good" | "warn" | "bad" | "plain";

export function Pill({ tone, children }: Parent & { tone: Tone }) {
  return <span class={`pill ${tone}`}>{children}</span>;
}

export function RunStatus({ status }: { status: string }) {
  if (status === "ok") return <Pill tone="good">Published</Pill>;
  if (status === "partial") return <Pill tone="warn">Published in part</Pill>;
  return <Pill tone="bad">{capitalised(status)}</Pill>;
}

export function layerOf(table: string): string {
  if (table.endsWith("_quarantine")) return "quarantined";
  return ["bronze", "silver", "gold"].find((layer) => layer === schemaOf(table)) ?? "other";
}

/** A name that may break after a dot or an underscore, so that a long one shows whole. */
export function Name({ text }: { text: string }) {
  return <>{text.split(/(?<=[._])/).flatMap((part, i) => [i > 0 && <wbr key={i} />, part])}</>;
}

export function TableLink({ table, href }: { table: string; href?: string }) {
  return (
    <a class={`table-link ${layerOf(table)}`} href={href ?? tablePage(table)}>
      <Name text={table} />
    </a>
  );
}

export function Time({ at }: { at: string }) {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), 20_000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time dateTime={at} title={instant(at)}>
      {age(at)}
    </time>
  );
}

export function Figures({ children }: Parent) {
  return <dl class="figures">{children}</dl>;
}

export function Figure(
  props: Parent & { label: string; value: ComponentChildren; busy?: boolean },
) {
  return (
    <div aria-busy={props.busy}>
      <dt>{props.label}</dt>
      <dd class="value">{props.value}</dd>
      {props.children && <dd class="note">{props.children}</dd>}
    </div>
  );
}

export function Footnotes({ notes }: { notes: string[] }) {
  if (notes.length === 0) return null;
  return (
    <ol class="footnotes" aria-label="Footnotes">
      {notes.map((note) => (
        <li key={note}>{note}</li>
      ))}
    </ol>
  );
}

export function Code({ text, label }: { text: string; label: string }) {
  const [said, say] = useState("Copy");
  const copy = async (button: HTMLElement) => {
    try {
      await navigator.clipboard.writeText(text);
      say("Copied");
    } catch {
      // Plain HTTP to another machine has no clipboard.
      getSelection()?.selectAllChildren(button.previousElementSibling ?? button);
      say("Selected");
    }
    setTimeout(() => say("Copy"), 1500);
  };
  return (
    <figure class="code" aria-label={label}>
      <pre>{text.trimEnd()}</pre>
      <button type="button" class="small" aria-live="polite" onClick={(e) => copy(e.currentTarget)}>
        {said}
      </button>
    </figure>
  );
}
