import type { ReactNode } from "react";
import type { Refusal } from "../protocol/errors.js";
import { api } from "./api.js";
import { Form } from "./parts.js";
import { remember, setOperatorToken } from "./token.js";

export function needsSignIn({ code }: Refusal): boolean {
  return code === "unauthorized" || code === "forbidden";
}

export function SignIn({ sessionId }: { sessionId?: string }): ReactNode {
  async function signIn({ token = "" }: Record<string, string>): Promise<void> {
    setOperatorToken(token);
    await api("/rosters").catch((error: Refusal) => {
      setOperatorToken("");
      throw needsSignIn(error) ? new Error("That is not this server's token.") : error;
    });
    // The token that came with the link was refused, and would go on being preferred.
    if (sessionId) remember(`token ${sessionId}`, token);
    location.reload();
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
