// Signing in, the frame around every page, and which page an address names.
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { type Place, usePlace } from "./address";
import { problemOf, Refusal, report, request, SIGNED_OUT, TOKEN_KEY, token } from "./api";
import { instant, schemaOf } from "./format";
import { CaughtPage } from "./pages/Caught";
import { DiffPage } from "./pages/Diff";
import { GoldPage } from "./pages/Gold";
import { OverviewPage } from "./pages/Overview";
import { QualityPage } from "./pages/Quality";
import { RunPage, RunsPage } from "./pages/Runs";
import { SignIn } from "./pages/SignIn";
import { SqlPage } from "./pages/Sql";
import { TablePage } from "./pages/Table";
import { TablesPage } from "./pages/Tables";
import { Empty, Heading, Mark } from "./parts/basics";
import { EnvironmentNote, EnvironmentSwitch } from "./parts/Environments";
import { Following } from "./parts/Following";
import { SessionContext } from "./parts/session";
import { forgetDraft, hideKeptQuery } from "./sql/draft";
import type { Problem, Session } from "./types";

function Page({ parts: [section, name, detail], query }: Place) {
  switch (section) {
    case undefined:
      return <OverviewPage picked={query.table} />;
    case "tables":
      return name ? <TablePage name={name} tab={detail} /> : <TablesPage />;
    case "quality":
      if (name && detail) return <CaughtPage table={name} query={query} />;
      return <QualityPage table={name} hours={query.hours} />;
    case "gold":
      return <GoldPage />;
    case "runs":
      return name ? <RunPage id={name} /> : <RunsPage before={query.before} />;
    case "diff":
      return <DiffPage />;
    case "sql":
      return <SqlPage query={query} />;
    default:
      return (
        <>
          <Heading title="No such page" />
          <Empty title="Nothing is at this address">
            <a href="#/">Go to the overview</a>
          </Empty>
        </>
      );
  }
}

function Navigation({ session, current }: { session: Session; current: string }) {
  const sections = [
    ["", "Overview", true],
    ["tables", "Tables", true],
    ["quality", "Quality", session.tables.some((table) => schemaOf(table) === "silver")],
    ["gold", "Gold", true],
    ["runs", "Runs", true],
    ["diff", "Diff", session.environment !== ""],
    ["sql", "SQL", !report],
  ] as const;
  return (
    <nav aria-label="Sections">
      {sections
        .filter(([, , shown]) => shown)
        .map(([path, label]) => (
          <a key={path} href={`#/${path}`} aria-current={path === current ? "page" : undefined}>
            {label}
          </a>
        ))}
    </nav>
  );
}

function Frame({ session, signOut }: { session: Session; signOut: () => void }) {
  const place = usePlace();
  const main = useRef<HTMLElement>(null);
  // The tabs of a table are one page, so they keep the focus where it is.
  const page = place.parts.slice(0, place.parts[0] === "tables" ? 2 : 3).join("/");
  const shown = useRef(page);
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [page]);
  return (
    <SessionContext.Provider value={session}>
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the content
      </button>
      <header class="top">
        <div>
          <a class="brand" href="#/">
            <Mark /> Cupel <span>{session.project}</span>
          </a>
          <Navigation session={session} current={place.parts[0] ?? ""} />
          <div class="who">
            <EnvironmentSwitch session={session} />
            {report ? `Report of ${instant(report.made_at)}` : session.user}
            {session.role && session.role !== session.user && ` · ${session.role}`}
            {!report && (
              <button type="button" class="small" onClick={signOut}>
                Sign out
              </button>
            )}
          </div>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {!report && <Following />}
        <EnvironmentNote session={session} />
        <Page key={page} {...place} />
      </main>
      <footer>Cupel {session.version} · Times are in UTC</footer>
    </SessionContext.Provider>
  );
}

/** Moves the token of a sign-in link out of the address, and so out of the history. */
function takeTokenFromLink(): boolean {
  const secret = /^#token=(.+)/.exec(location.hash)?.[1];
  if (!secret || report) return false;
  token.set(secret);
  location.replace("#/");
  return true;
}

const EXPIRED = {
  message: "That token is unknown, revoked or expired",
  hint: "The link that `cupel serve` prints lasts until the server stops.",
};

/** What one person asked must not be left for the next. */
function leaveNoTrace() {
  forgetDraft();
  location.replace("#/");
}

export function App() {
  const [state, setState] = useState<{ session?: Session; problem?: Problem } | null>(null);
  const open = useCallback(() => {
    if (!report && !token.get()) return setState({});
    request<Session>("session").then(
      (session) => setState({ session }),
      (error) => {
        const expired = error instanceof Refusal && error.status === 401;
        setState({ problem: expired ? EXPIRED : problemOf(error) });
      },
    );
  }, []);
  useEffect(() => {
    takeTokenFromLink();
    open();
    addEventListener("hashchange", () => {
      if (!report && !token.get()) hideKeptQuery();
      if (!takeTokenFromLink()) return;
      setState(null);
      open();
    });
    // Another tab has signed in or out. A null key is the clearing of them all.
    addEventListener("storage", ({ key }) => {
      if (report || (key !== null && key !== TOKEN_KEY)) return;
      if (!token.get()) leaveNoTrace();
      setState(null);
      open();
    });
    addEventListener(SIGNED_OUT, () => {
      token.forget();
      setState({ problem: EXPIRED });
    });
  }, [open]);

  const signIn = (secret: string) => {
    token.set(secret);
    open();
  };
  const signOut = () => {
    token.forget();
    leaveNoTrace();
    setState({});
  };
  if (!state) return null;
  if (!state.session) return <SignIn problem={state.problem} onToken={signIn} />;
  return <Frame session={state.session} signOut={signOut} />;
}
