// The switch between environments. Each has the same pages, under env/NAME/.
import { report } from "../api";
import type { Session } from "../types";

const root = location.pathname.replace(/env\/[^/]+\/$/, "");

export function EnvironmentSwitch({ session }: { session: Session }) {
  if (report) return session.environment ? <strong>{session.environment}</strong> : null;
  if (session.environments.length === 0) return null;
  // The root is production, unless the server itself runs an environment.
  const atRoot = location.pathname === root;
  const names =
    atRoot && session.environment ? session.environments : ["", ...session.environments];
  const go = (name: string) => location.assign(name ? `${root}env/${name}/` : root);
  return (
    <select
      aria-label="Environment"
      value={session.environment}
      onChange={(e) => go(e.currentTarget.value)}
    >
      {names.map((name) => (
        <option key={name} value={name}>
          {name || "prod"}
        </option>
      ))}
    </select>
  );
}

/** The server has only its own project folder, and not the one that the environment ran with. */
export function EnvironmentNote({ session }: { session: Session }) {
  if (report || location.pathname === root) return null;
  return (
    <p class="notice plain">
      These are the tables of environment {session.environment}. Definitions are shown as this
      server has them.
    </p>
  );
}
