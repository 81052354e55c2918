// The pages' data: from the server, or in a report from the answers that the file holds.
import { useLayoutEffect, useState } from "preact/hooks";
import type { Problem } from "./types";

interface Report {
  made_at: string;
  answers: Record<string, { error?: Problem }>;
}

const embedded = document.getElementById("report")?.textContent;
export const report: Report | null = embedded ? JSON.parse(embedded) : null;

export class Refusal extends Error {
  constructor(
    readonly problem: Problem,
    readonly status = 0,
  ) {
    super(problem.message);
  }
}

export const TOKEN_KEY = "cupel.token";
/** Sent on `window` when the server no longer takes the token. */
export const SIGNED_OUT = "cupel-signed-out";

export const token = {
  get: () => localStorage.getItem(TOKEN_KEY),
  set: (secret: string) => localStorage.setItem(TOKEN_KEY, secret),
  forget: () => localStorage.removeItem(TOKEN_KEY),
};

function recall(from: Report, path: string): unknown {
  const answer = Object.hasOwn(from.answers, path) ? from.answers[path] : undefined;
  if (answer && typeof answer.error !== "object") return answer;
  throw new Refusal(
    answer?.error ?? { message: "This is not in the report", hint: "`cupel serve` shows it." },
  );
}

async function ask(path: string, body: unknown, signal?: AbortSignal): Promise<unknown> {
  const response = await fetch(`ui/${path}`, {
    signal,
    method: body ? "POST" : "GET",
    body: body ? JSON.stringify(body) : undefined,
    headers: { Authorization: `Bearer ${token.get()}`, "Content-Type": "application/json" },
  }).catch(() => {
    throw new Refusal({ message: "The server does not answer", hint: "Is `cupel serve` running?" });
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.status === 401) dispatchEvent(new Event(SIGNED_OUT));
  const unexplained = { message: `The server answered with status ${response.status}` };
  throw new Refusal(answer?.error ?? unexplained, response.status);
}

/** Aborting hangs up, which stops the server's query. */
export async function request<T>(path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  return (report ? recall(report, path) : await ask(path, body, signal)) as T;
}

export const problemOf = (error: unknown): Problem =>
  error instanceof Refusal ? error.problem : { message: String(error) };

/** Neither is set while it loads. */
export interface Loading<T> {
  data?: T;
  problem?: Problem;
}

/** With `every`, asks again after that many milliseconds while the page is in view. */
export function useData<T>(path: string, every?: number): Loading<T> {
  const [state, setState] = useState<Loading<T> & { path?: string }>({});
  useLayoutEffect(() => {
    let current = true;
    const load = () =>
      request<T>(path).then(
        (data) => current && setState({ path, data }),
        (error) => current && setState({ path, problem: problemOf(error) }),
      );
    load();
    const timer = every && !report ? setInterval(() => document.hidden || load(), every) : 0;
    return () => {
      current = false;
      clearInterval(timer);
    };
  }, [path, every]);
  return state.path === path ? state : {};
}
