// The query being written outlives its page: in the address, for Back, reloading and sharing, and
// in the tab's storage, for the way back through the navigation.
import { pageAt } from "../address";

const KEY = "cupel.sql";
const KEPT = "kept query";
/** Browsers refuse to change the address at every key. */
const PAUSE = 400;

let timer = 0;

export const draft = () => sessionStorage.getItem(KEY);

/** Brings the address up to date now. */
export function showDraft() {
  clearTimeout(timer);
  timer = 0;
  const sql = draft();
  if (sql === null || !location.hash.startsWith(pageAt(["sql"]))) return;
  history.replaceState(KEPT, "", pageAt(["sql"], { q: sql }));
}

export function keepDraft(sql: string) {
  sessionStorage.setItem(KEY, sql);
  timer ||= setTimeout(showDraft, PAUSE);
}

export const forgetDraft = () => sessionStorage.removeItem(KEY);

/** For going Back after signing out. A link from elsewhere keeps its query. */
export function hideKeptQuery() {
  if (history.state === KEPT) location.replace("#/");
}
