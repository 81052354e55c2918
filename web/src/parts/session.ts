import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Session } from "../types";

export const SessionContext = createContext<Session | null>(null);

export function useSession(): Session {
  const session = useContext(SessionContext);
  if (!session) throw new Error("a page is drawn before signing in");
  return session;
}
