// Addresses of pages, which live in the URL's fragment, and of their data.
import { useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | number | undefined>;

// Byte for byte as the server's PercentEncode, since a report keeps its answers by address.
const encode = (text: string | number) =>
  encodeURIComponent(text).replace(
    /[!'()*]/g,
    (c) => `%${c.charCodeAt(0).toString(16).toUpperCase()}`,
  );

export function address(parts: (string | number)[], query: Query = {}): string {
  const pairs = Object.keys(query)
    .sort()
    .flatMap((name) => (query[name] ? [`${name}=${encode(query[name])}`] : []));
  return parts.map(encode).join("/") + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
}

export const pageAt = (parts: (string | number)[], query?: Query) => `#/${address(parts, query)}`;
export const tablePage = (table: string) => pageAt(["tables", table]);
export const flowPage = (table: string) => pageAt([], { table });
export const runPage = (run: number) => pageAt(["runs", run]);
export const caughtPage = (table: string, query?: Query) =>
  pageAt(["quality", table, "rows"], query);

export interface Place {
  parts: string[];
  query: Record<string, string | undefined>;
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function currentPlace(): Place {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return {
    parts: path.split("/").filter(Boolean).map(decode),
    query: Object.fromEntries(new URLSearchParams(query.join("?"))),
  };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const follow = () => setPlace(currentPlace());
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return place;
}
