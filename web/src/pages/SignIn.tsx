import { useEffect, useState } from "preact/hooks";
import { Failure, Mark } from "../parts/basics";
import type { Problem } from "../types";

export function SignIn(props: { problem?: Problem; onToken: (secret: string) => void }) {
  const [secret, setSecret] = useState("");
  useEffect(() => {
    document.title = "Sign in · Cupel";
  }, []);
  const submit = (event: Event) => {
    event.preventDefault();
    // A header cannot hold the invisible characters that come along with a paste.
    props.onToken(secret.replace(/[^!-~]/g, ""));
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={submit}>
        <Mark />
        <h1>Sign in to Cupel</h1>
        <label>
          Token
          <input
            type="password"
            autocomplete="off"
            required
            value={secret}
            onInput={(event) => setSecret(event.currentTarget.value)}
          />
        </label>
        {props.problem && <Failure problem={props.problem} />}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="note">
          Open the link that <code>cupel serve</code> printed, or make a token with{" "}
          <code>cupel token create</code>.
        </p>
      </form>
    </main>
  );
}
