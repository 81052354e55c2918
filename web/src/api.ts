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

/** Sent on `window` when the warehouse or the project has changed. */
export const CHANGED = "cupel-changed";
// A stream changes the warehouse every second, so a costly answer is asked for less often.
const REST_PER_LOAD = 5;

/**
 * Asks again whenever something has changed, and with `every` also after that many milliseconds,
 * while the page is in view. The old answer shows until the new one is there.
 */
export function useData<T>(path: string, every?: number): Loading<T> {
  const [state, setState] = useState<Loading<T> & { path?: string }>({});
  useLayoutEffect(() => {
    let current = true;
    let busy = false;
    let wanted = false;
    let shown = "";
    const load = async () => {
      wanted = true;
      if (busy) return;
      busy = true;
      while (wanted && current) {
        wanted = false;
        const start = performance.now();
        const answer: Loading<T> = await request<T>(path).then(
          (data) => ({ data }),
          (error) => ({ problem: problemOf(error) }),
        );
        // An answer that is the same leaves charts, and what is chosen in them, as they are.
        const text = JSON.stringify(answer);
        if (current && text !== shown) setState({ path, ...answer });
        shown = text;
        await new Promise((go) => setTimeout(go, REST_PER_LOAD * (performance.now() - start)));
      }
      busy = false;
    };
    load();
    addEventListener(CHANGED, load);
    const timer = every && !report ? setInterval(() => document.hidden || load(), every) : 0;
    return () => {
      current = false;
      removeEventListener(CHANGED, load);
      clearInterval(timer);
    };
  }, [path, every]);
  return state.path === path ? state : {};
}
