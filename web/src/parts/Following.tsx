// Tells the open page when the warehouse has changed, and the reader when it is not to be trusted.
import { useEffect, useRef } from "preact/hooks";
import { CHANGED, useData } from "../api";
import type { Problem, Pulse } from "../types";
import { Prose } from "./basics";
import { useSession } from "./session";

const EVERY = 2000;

function Banner({ title, problem }: { title: string; problem: Problem }) {
  return (
    <div class="notice warn" role="status">
      <strong>{title}</strong>
      <p>
        <Prose text={[problem.message, problem.hint].filter(Boolean).join("\n")} />
      </p>
    </div>
  );
}

export function Following() {
  const { data, problem } = useData<Pulse>("pulse", EVERY);
  const seen = useRef(useSession().state);
  useEffect(() => {
    if (problem) seen.current = "";
    if (!data) return;
    if (seen.current !== data.state) dispatchEvent(new Event(CHANGED));
    seen.current = data.state;
  }, [data, problem]);
  if (problem) return <Banner title="This page may be out of date" problem={problem} />;
  if (!data?.refused_edit) return null;
  return (
    <Banner
      title="An edit was refused. The project is served as it was before."
      problem={data.refused_edit}
    />
  );
}
