import type { ReactNode } from "react";
import { api } from "./api.js";
import { Form } from "./parts.js";
import { setOperatorToken } from "./token.js";

export function SignIn({ onDone = () => location.reload() }: { onDone?(): void }): ReactNode {
  async function signIn({ token = "" }: Record<string, string>): Promise<void> {
    setOperatorToken(token);
    await api("/rosters").catch(() => {
      setOperatorToken("");
      throw new Error("That is not this server's token.");
    });
    onDone();
  }
  return (
    <Form action="Sign in" onSubmit={signIn}>
      <p className="quiet">
        If you were invited, open the link that you were sent. If you run this server, sign in.
      </p>
      <label>
        Operator's token
        <input name="token" type="password" required autoComplete="current-password" />
      </label>
    </Form>
  );
}
